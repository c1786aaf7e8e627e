// detect MODEL WAVE: prints the samples at which each stretch of speech starts and ends.
#include <sherpa-onnx/c-api/cxx-api.h>

#include <iostream>

namespace sherpa = sherpa_onnx::cxx;

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  sherpa::VadModelConfig config;
  config.silero_vad.model = argv[1];
  config.silero_vad.min_silence_duration = 0.25;
  auto detector = sherpa::VoiceActivityDetector::Create(config, 30);
  auto samples = sherpa::ReadWave(argv[2]).samples;
  if (!detector.Get() || samples.empty()) return 1;

  size_t window = config.silero_vad.window_size;
  for (size_t at = 0; at + window <= samples.size(); at += window)
    detector.AcceptWaveform(&samples[at], window);
  for (detector.Flush(); !detector.IsEmpty(); detector.Pop()) {
    auto speech = detector.Front();
    std::cout << speech.start << ' ' << speech.start + speech.samples.size() << '\n';
  }
  std::cerr << "sherpa-onnx " << sherpa::GetVersionStr() << "\nversion "
            << sherpa::GetOnnxruntimeVersionStr() << '\n';
}
