name: versions
prebuilt:
  sherpa-onnx:
  onnxruntime: {release: "1.28.2"}
audit: {strict: true}
