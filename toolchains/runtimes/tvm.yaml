# Written by hand. Relay and the graph executor left in 0.20. tvm-ffi's formats came between 0.20
# and 0.25, the oldest release that is published as a wheel.
format: 1
title: TVM
patches_alike: true
releases:
  0.6.0:
    parameter files: any
    the graph executor: any
    the calling convention from before tvm-ffi: any
    the old JSON format of IR: any
    IR nodes with global_key: any
  0.19.0: {}
  0.20.0:
    the graph executor: none
    IR nodes with global_key: none
  0.25.0:
    the calling convention from before tvm-ffi: none
    the old JSON format of IR: none
    tvm-ffi's calling convention: any
    tvm-ffi's JSON format of IR: any
  0.26.0: {}
  0.27.0: {}
