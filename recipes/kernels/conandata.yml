crossarm:
  description: A small inference library in the Compute Library's style, which builds in seconds
  versions: ["1.0"]
  cpu: baseline
  libraries: [kernels]
  options:
    shared: {type: boolean, default: true}
