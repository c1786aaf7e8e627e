name: acl-relu
targets: [rpi4]

requires:
  acl:
    version: "24.11"
    options:  # a tailored build takes minutes, where the whole library takes most of an hour
      operators: [Activation]
      data_types: [fp32]
      data_layouts: [nhwc]
