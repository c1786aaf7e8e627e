name: driver
targets: [rpi4, rpi5, native]
requires:
  kernels: {}
