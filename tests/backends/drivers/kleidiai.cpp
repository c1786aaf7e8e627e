// A matrix product whose weights lie where llama.cpp would put them: in the first of the CPU's
// extra kinds of buffer that takes them. It answers with that kind's name, and the product.
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <ggml-cpp.h>

#include <cstring>

#include "blobs.h"

static ggml_backend_buffer_type_t kind_for(ggml_tensor* product, ggml_backend_dev_t cpu) {
    const auto extra_kinds = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(
        ggml_backend_reg_get_proc_address(ggml_backend_cpu_reg(), "ggml_backend_dev_get_extra_bufts"));
    for (auto* kind = extra_kinds(cpu); *kind; ++kind) {
        const ggml_backend_buffer_ptr trial(ggml_backend_buft_alloc_buffer(*kind, 0));
        product->src[0]->buffer = trial.get();
        const bool takes = ggml_backend_dev_supports_op(cpu, product);
        product->src[0]->buffer = nullptr;
        if (takes) return *kind;
    }
    return ggml_backend_cpu_buffer_type();
}

int main() {
    const ggml_backend_ptr backend(ggml_backend_cpu_init());
    const ggml_context_ptr model(ggml_init({1 << 20, nullptr, true}));
    const ggml_context_ptr work(ggml_init({16 << 20, nullptr, false}));
    const auto settings = receive<std::int32_t>();
    const auto stored = receive<char>();
    const auto values = receive<float>();
    const auto type = ggml_type(settings[0]);
    const int depth = settings[1];

    auto* weights =
        ggml_new_tensor_2d(model.get(), type, depth, stored.size() / ggml_row_size(type, depth));
    auto* inputs = ggml_new_tensor_2d(work.get(), GGML_TYPE_F32, depth, values.size() / depth);
    std::memcpy(inputs->data, values.data(), ggml_nbytes(inputs));
    auto* product = ggml_mul_mat(work.get(), weights, inputs);

    auto* kind = kind_for(product, ggml_backend_get_device(backend.get()));
    const ggml_backend_buffer_ptr buffer(ggml_backend_alloc_ctx_tensors_from_buft(model.get(), kind));
    ggml_backend_tensor_set(weights, stored.data(), 0, stored.size());
    ggml_cgraph* graph = ggml_new_graph(work.get());
    ggml_build_forward_expand(graph, product);
    CHECK(ggml_backend_graph_compute(backend.get(), graph) == GGML_STATUS_SUCCESS);

    const char* name = ggml_backend_buft_name(kind);
    send(name, std::strlen(name));
    send(ggml_get_data_f32(product), ggml_nelements(product));
}
