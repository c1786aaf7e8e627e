sources:
  "2025.09.05":
    debian: pool/main/c/cpuinfo/cpuinfo_0.0~git20250905.877328f.orig.tar.xz
    sha256: 557ca404a3836b9f335a3a06b65ff9fe9dbaaefab7fb5c0185f53d9f33615a10
    sha1: fc9f5a065a678ec414f8526d3ecf12555b1d244a

crossarm:
  description: CPU detection, which XNNPACK and ONNX Runtime share
  versions: ["2025.09.05"]
  cpu: baseline
  libraries: [cpuinfo]
  headers: [include]
  options:
    shared: {type: boolean, default: true}
