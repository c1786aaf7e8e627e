// The text in some speech, and that text as a language model's tokens: both on one ggml.
#include <llama-cpp.h>
#include <whisper.h>

#include <string>

#include "blobs.h"

static void quiet(ggml_log_level, const char*, void*) {}

// Each hands its logger to its ggml, so a second ggml would not have it.
static bool reaches_ggml(void (*set_logger)(ggml_log_callback, void*)) {
    ggml_log_callback logger = nullptr;
    void* unused = nullptr;
    ggml_log_set(nullptr, nullptr);
    set_logger(quiet, nullptr);
    ggml_log_get(&logger, &unused);
    return logger == quiet;
}

int main(int, char** argv) {
    CHECK(reaches_ggml(whisper_log_set) && reaches_ggml(llama_log_set));
    auto* whisper = whisper_init_from_file_with_params(argv[1], whisper_context_default_params());
    CHECK(whisper);
    whisper_full_params settings = whisper_full_default_params(WHISPER_SAMPLING_GREEDY);
    settings.audio_ctx = std::atoi(argv[3]);
    settings.n_threads = 1;
    settings.max_tokens = std::atoi(argv[4]);
    settings.no_timestamps = true;
    settings.temperature_inc = 0;
    const auto samples = receive<float>();
    CHECK(whisper_full(whisper, settings, samples.data(), samples.size()) == 0);
    CHECK(whisper_full_n_segments(whisper) == 1);
    const std::string text = whisper_full_get_segment_text(whisper, 0);
    send(text.data(), text.size());
    whisper_free(whisper);

    llama_model_params only_words = llama_model_default_params();
    only_words.vocab_only = true;
    llama_model_ptr model(llama_model_load_from_file(argv[2], only_words));
    CHECK(model);
    std::vector<llama_token> tokens(text.size());
    const int count = llama_tokenize(llama_model_get_vocab(model.get()), text.data(), text.size(),
                                     tokens.data(), tokens.size(), false, false);
    CHECK(count > 0);
    send(tokens.data(), count);
}
