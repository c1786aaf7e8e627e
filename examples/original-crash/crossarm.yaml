name: original-crash
targets: [rpi4]

build:
  source: ../onnxruntime-acl

requires:
  onnxruntime:
    options: {acl: true}

prebuilt:
  acl:
    path: vendor/build/rpi4-debian13/stage
    on_mismatch: refuse  # change this to match or rebuild
    rebuild:
      options:  # the vendor's
        multi_isa: false
        data_types: [fp32]
        operators: [BatchNormalize, Concatenate, Conv2d, DepthwiseConv2d, FullyConnected, MatMul, Permute, Pool2d]

models: [models/resnet18.onnx, models/relu.onnx]  # written by prepare.py
data: [models/labels.txt]
