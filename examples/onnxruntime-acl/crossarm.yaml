name: onnxruntime-acl
targets: [rpi4]

requires:
  onnxruntime:
    options: {acl: true}
    programs: [onnxruntime_perf_test]

models: [models/resnet18.onnx, models/relu.onnx]  # written by prepare.py
data: [models/labels.txt]
