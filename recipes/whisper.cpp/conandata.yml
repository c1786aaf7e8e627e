sources:
  "1.8.5":
    sdist: pywhispercpp-1.5.1.tar.gz
    project: pywhispercpp
    sha256: 5df897e5dd9d9f16804fc937bd85b9f5880a0b29a55f8843585e0e03d76195e5
    folder: whisper.cpp

crossarm:
  description: Speech to text with Whisper models, on the ggml recipe
  versions: ["1.8.5"]
  cpu: baseline  # every kernel is in ggml, which is built for the exact CPU
  architectures: [aarch64, x86_64]
  libraries: [whisper]
  ships: [whisper-cli]
  requires:
    ggml: {tested: {"1.8.5": ["1.0.0"]}}
  options:
    shared: {type: boolean, default: true}
