// infer MODEL DEVICE: reads the input's numbers and prints the output's.
#include <cstdio>
#include <iostream>
#include <openvino/runtime/core.hpp>

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  ov::Core core;
  // Otherwise it computes in 16 bits where the CPU can.
  core.set_property("CPU", ov::hint::inference_precision(ov::element::f32));
  auto request = core.compile_model(core.read_model(argv[1]), argv[2]).create_infer_request();
  auto input = request.get_input_tensor();
  for (size_t i = 0; i < input.get_size(); i++) std::cin >> input.data<float>()[i];
  request.infer();

  auto output = request.get_output_tensor();
  for (size_t i = 0; i < output.get_size(); i++) std::printf("%.9g\n", output.data<float>()[i]);
  std::fprintf(stderr, "version %s\n", ov::get_openvino_version().buildNumber);
}
