// infer MODEL: reads the input's numbers and prints the output's.
#include <onnxruntime_cxx_api.h>

#include <cstdio>
#include <iostream>
#include <iterator>

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  Ort::Env environment;
  Ort::Session session(environment, argv[1], Ort::SessionOptions());
  std::vector<float> numbers(std::istream_iterator<float>(std::cin), {});
  auto shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  auto input = Ort::Value::CreateTensor(memory, numbers.data(), numbers.size(), shape.data(), shape.size());

  const char *input_name = "image", *output_name = "scores";
  auto outputs = session.Run(Ort::RunOptions(), &input_name, &input, 1, &output_name, 1);
  for (size_t i = 0; i < outputs[0].GetTensorTypeAndShapeInfo().GetElementCount(); i++)
    std::printf("%.9g\n", outputs[0].GetTensorData<float>()[i]);
  std::fprintf(stderr, "version %s\n", Ort::GetVersionString().c_str());
}
