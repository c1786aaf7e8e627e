/* Prints the release of ONNX Runtime that this program calls, then the one that sherpa-onnx calls. */
#include <onnxruntime_c_api.h>
#include <sherpa-onnx/c-api/c-api.h>
#include <stdio.h>

int main(void) {
  printf("%s %s\n", OrtGetApiBase()->GetVersionString(), SherpaOnnxGetOnnxruntimeVersionStr());
}
