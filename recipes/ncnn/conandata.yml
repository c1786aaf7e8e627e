sources:
  "20261020":
    sdist: ncnn-1.0.20261020.tar.gz
    project: ncnn
    sha256: ad8cdd63e9755cfa8e23b9b6d9ce46156077d80298a89e7c3ba325ffccfca200

patches:
  "20261020":
    - patch_file: patches/one-core.patch

crossarm:
  description: Tencent's inference framework, without Vulkan
  versions: ["20261020"]
  cpu: baseline
  architectures: [aarch64, arm, x86_64]
  libraries: [ncnn]
  features: [asimddp, asimdhp, asimdfhm, i8mm, bf16, neon, vfpv4]
  options:
    shared: {type: boolean, default: true}
    openmp: {type: boolean, default: true}
    x86_kernels: {type: choice, default: sse2, values: [sse2, avx2, all]}
