sources:
  "2024.11.08":
    debian: pool/main/x/xnnpack/xnnpack_0.0~git20241108.4ea82e5.orig.tar.xz
    sha256: 90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99
    sha1: 6665697033222aa58937fdcf2518c1d7a7a4e467

parts:
  kleidiai:
    debian: pool/main/k/kleidiai/kleidiai_1.8.0+ds.orig.tar.xz
    sha256: 246d9262a953b0b7c42fda22f00d765f58da3eda4f60b72b72a58e7aaacc81f2
    sha1: b5444c25ce72abe1c598e5f0e56a2dd9253fc5b3

patches:
  "2024.11.08":
    - patch_file: patches/bf16-to-fp16.patch
    - patch_file: patches/kleidiai-kernels.patch

crossarm:
  description: Neural network operators for Arm and x86, as used by TensorFlow Lite
  versions: ["2024.11.08"]
  cpu: baseline
  architectures: [aarch64, arm, x86_64]
  libraries: [XNNPACK]
  features: [asimddp, asimdhp, i8mm, neon, vfpv4]
  requires:
    cpuinfo: {tested: {"2024.11.08": ["2025.09.05"]}}
    pthreadpool: {tested: {"2024.11.08": ["2024.06.16"]}}
  options:
    shared: {type: boolean, default: true}
    kleidiai: {type: boolean, default: true}
