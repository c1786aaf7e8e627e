sources:
  "2024.11.08":
    debian: pool/main/x/xnnpack/xnnpack_0.0~git20241108.4ea82e5.orig.tar.xz
    sha256: 90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99
    sha1: 6665697033222aa58937fdcf2518c1d7a7a4e467

patches:
  "2024.11.08":
    - patch_file: patches/bf16-to-fp16.patch

crossarm:
  description: Neural network operators for Arm and x86, as used by TensorFlow Lite
  versions: ["2024.11.08"]
  cpu: baseline
  architectures: [aarch64, x86_64]
  libraries: [XNNPACK]
  features: [asimddp, asimdhp, i8mm]
  requires:
    cpuinfo: {tested: {"2024.11.08": ["2025.09.05"]}}
    pthreadpool: {tested: {"2024.11.08": ["2024.06.16"]}}
  options:
    shared: {type: boolean, default: true}
