// infer MODULE: reads the input's numbers and prints the output's.
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/module.h>
#include <tvm/runtime/base.h>

#include <cstdio>
#include <iostream>

using namespace tvm::ffi;

struct Aligned {
  void AllocData(DLTensor *tensor) { tensor->data = std::aligned_alloc(64, GetDataSize(*tensor)); }
  void FreeData(DLTensor *tensor) { std::free(tensor->data); }
};

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  const int pooled_allocator = 2;
  Module library = Module::LoadFromFile(argv[1]);
  Module machine = library->GetFunction("vm_load_executable").value()().cast<Module>();
  machine->GetFunction("vm_initialization").value()(int(kDLCPU), 0, pooled_allocator);

  Tensor input = Tensor::FromNDAlloc(Aligned(), {1, 16, 16, 8}, {kDLFloat, 32, 1}, {kDLCPU, 0});
  for (int i = 0; i < input.numel(); i++) std::cin >> static_cast<float *>(input.data_ptr())[i];
  Tensor output = machine->GetFunction("main").value()(input).cast<Tensor>();
  for (int i = 0; i < output.numel(); i++)
    std::printf("%.9g\n", static_cast<float *>(output.data_ptr())[i]);
  std::fprintf(stderr, "version %s\n", TVM_VERSION);
}
