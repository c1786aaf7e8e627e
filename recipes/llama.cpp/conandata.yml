sources:
  # Commit f5e6915c2, which calls itself 1.0.0.
  "1.0.0":
    sdist: llama_cpp_python-0.3.38.tar.gz
    project: llama-cpp-python
    sha256: 0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
    folder: vendor/llama.cpp

crossarm:
  description: Language models in GGUF files, on the ggml recipe
  versions: ["1.0.0"]
  cpu: baseline  # every kernel is in ggml, which is built for the exact CPU
  architectures: [aarch64, x86_64]
  libraries: [llama]
  ships: [llama-cli, llama-server, llama-bench]
  requires:
    ggml: {tested: {"1.0.0": ["1.0.0"]}}
  options:
    shared: {type: boolean, default: true}
