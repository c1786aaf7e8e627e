sources:
  # The copy that llama.cpp is written against. Debian's 0.27 lacks functions that it calls.
  "1.0.0":
    sdist: llama_cpp_python-0.3.38.tar.gz
    project: llama-cpp-python
    sha256: 0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
    folder: vendor/llama.cpp

crossarm:
  description: The tensor library under llama.cpp and whisper.cpp, with its CPU backend
  versions: ["1.0.0"]
  cpu: exact
  architectures: [aarch64, x86_64]
  libraries: [ggml, ggml-base, ggml-cpu]
  options:
    shared: {type: boolean, default: true}
    openmp: {type: boolean, default: false}
    kleidiai: {type: boolean, default: true}
  requires:
    kleidiai:
      when: kleidiai
      tested: {"1.0.0": ["1.32.0"]}
