// A prompt's tokens, then the logits of each greedy step. It calls ggml as well as llama.cpp.
#include <ggml-cpu.h>
#include <llama-cpp.h>

#include <algorithm>

#include "blobs.h"

static void log_errors(ggml_log_level level, const char* text, void*) {
    if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
}

// llama.cpp hands its logger to its ggml, so a second ggml would not have it.
static bool shares_ggml() {
    ggml_log_callback logger = nullptr;
    void* unused = nullptr;
    llama_log_set(log_errors, nullptr);
    ggml_log_get(&logger, &unused);
    return logger == log_errors;
}

int main(int, char** argv) {
    CHECK(shares_ggml());
    llama_backend_init();
    llama_model_ptr model(llama_model_load_from_file(argv[1], llama_model_default_params()));
    CHECK(model);
    const llama_vocab* vocab = llama_model_get_vocab(model.get());

    const auto prompt = receive<char>();
    std::vector<llama_token> tokens(prompt.size());
    const int count = llama_tokenize(vocab, prompt.data(), prompt.size(), tokens.data(),
                                     tokens.size(), true, false);
    CHECK(count > 0);
    tokens.resize(count);
    send(tokens);

    llama_context_params settings = llama_context_default_params();
    settings.n_ctx = 256;
    settings.type_k = settings.type_v = GGML_TYPE_F32;
    settings.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;  // it rounds to fp16
    llama_context_ptr context(llama_init_from_model(model.get(), settings));
    CHECK(context);
    ggml_threadpool_params threads = ggml_threadpool_params_default(2);
    llama_set_n_threads(context.get(), 2, 2);
    llama_attach_threadpool(context.get(), ggml_threadpool_new(&threads), nullptr);

    llama_batch_ext_ptr batch(llama_batch_ext_init(context.get()));
    llama_pos position = 0;
    for (int step = std::atoi(argv[2]); step > 0; --step) {
        llama_batch_ext_clear(batch.get());
        for (llama_token token : tokens) {
            const int index = llama_batch_ext_add_token(batch.get(), 0, token);
            CHECK(llama_batch_ext_set_pos(batch.get(), index, &position));
            ++position;
        }
        llama_batch_ext_set_output_logits(batch.get(), tokens.size() - 1, true);
        CHECK(llama_process(context.get(), LLAMA_PROCESS_TYPE_DECODE, batch.get()) == 0);
        const float* logits = llama_get_logits_ith(context.get(), -1);
        const int size = llama_vocab_n_tokens(vocab);
        send(logits, size);
        tokens = {llama_token(std::max_element(logits, logits + size) - logits)};
    }
}
