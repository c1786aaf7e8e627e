name: acl-convnet
targets: [rpi4, graviton3]

requires:
  acl: "24.11"  # the whole library, built once: it picks its kernels at run time
