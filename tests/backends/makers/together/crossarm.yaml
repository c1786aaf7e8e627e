name: together
prebuilt: [litert, onnxruntime, openvino, tvm]
audit: {strict: true}
