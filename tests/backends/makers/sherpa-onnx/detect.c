/* detect_c MODEL WAVE: as detect.cpp, through the C API. */
#include <sherpa-onnx/c-api/c-api.h>
#include <stdio.h>

enum { WINDOW = 512 };

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  SherpaOnnxVadModelConfig config = {
      .silero_vad = {.model = argv[1], .min_silence_duration = 0.25f, .window_size = WINDOW}};
  const SherpaOnnxVoiceActivityDetector *detector = SherpaOnnxCreateVoiceActivityDetector(&config, 30);
  const SherpaOnnxWave *wave = SherpaOnnxReadWave(argv[2]);
  if (!detector || !wave) return 1;

  for (int at = 0; at + WINDOW <= wave->num_samples; at += WINDOW)
    SherpaOnnxVoiceActivityDetectorAcceptWaveform(detector, wave->samples + at, WINDOW);
  SherpaOnnxVoiceActivityDetectorFlush(detector);
  while (!SherpaOnnxVoiceActivityDetectorEmpty(detector)) {
    const SherpaOnnxSpeechSegment *speech = SherpaOnnxVoiceActivityDetectorFront(detector);
    printf("%ld %ld\n", (long)speech->start, (long)speech->start + speech->n);
    SherpaOnnxDestroySpeechSegment(speech);
    SherpaOnnxVoiceActivityDetectorPop(detector);
  }
  SherpaOnnxFreeWave(wave);
  SherpaOnnxDestroyVoiceActivityDetector(detector);
}
