// A matrix product with weights of any type, then RMS normalisation and softmax, on 4 threads.
#include <ggml-cpu.h>
#include <ggml.h>

#include <cstring>

#include "blobs.h"

static ggml_tensor* matrix(ggml_context* context, ggml_type type, int depth) {
    const auto bytes = receive<char>();
    const int rows = bytes.size() / ggml_row_size(type, depth);
    auto* tensor = ggml_new_tensor_2d(context, type, depth, rows);
    std::memcpy(tensor->data, bytes.data(), bytes.size());
    return tensor;
}

int main() {
    ggml_cpu_init();
    ggml_context* context = ggml_init({16 << 20, nullptr, false});
    const auto settings = receive<std::int32_t>();
    auto* weights = matrix(context, ggml_type(settings[0]), settings[1]);
    auto* inputs = matrix(context, GGML_TYPE_F32, settings[1]);

    auto* product = ggml_mul_mat(context, weights, inputs);
    auto* probabilities = ggml_soft_max(context, ggml_rms_norm(context, product, 1e-6f));
    ggml_cgraph* graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, probabilities);
    CHECK(ggml_graph_compute_with_ctx(context, graph, 4) == GGML_STATUS_SUCCESS);

    for (auto* result : {product, probabilities}) {
        send(ggml_get_data_f32(result), ggml_nelements(result));
    }
    ggml_free(context);
}
