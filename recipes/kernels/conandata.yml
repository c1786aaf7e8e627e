crossarm:
  description: A small inference library in the Compute Library's style, which builds in seconds
  versions: ["1.0"]
  cpu: baseline
  features: [asimddp, avx2, fma]
  libraries: [kernels]
  options:
    shared: {type: boolean, default: true}
