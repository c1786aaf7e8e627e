// `convnet`, `int8` or `int4`, through XNNPACK's subgraph interface, on a pthreadpool of 4 threads.
#include <pthreadpool.h>
#include <xnnpack.h>

#include <cmath>
#include <string>

#include "blobs.h"

#define XNN(call) CHECK((call) == xnn_status_success)

using Shape = std::vector<std::size_t>;
constexpr std::uint32_t INPUT = 0, OUTPUT = 1, INNER = XNN_INVALID_VALUE_ID;
static xnn_subgraph_t graph;

static std::uint32_t flags_of(std::uint32_t id) {
    return id == INPUT    ? XNN_VALUE_FLAG_EXTERNAL_INPUT
           : id == OUTPUT ? XNN_VALUE_FLAG_EXTERNAL_OUTPUT
                          : 0;
}

static std::uint32_t floats(Shape shape, const void* data, std::uint32_t id = INNER) {
    XNN(xnn_define_tensor_value(graph, xnn_datatype_fp32, shape.size(), shape.data(), data, id,
                                flags_of(id), &id));
    return id;
}

static std::uint32_t integers(Shape shape, float scale, const void* data, std::uint32_t id) {
    XNN(xnn_define_quantized_tensor_value(graph, xnn_datatype_qint8, 0, scale, shape.size(),
                                          shape.data(), data, id, flags_of(id), &id));
    return id;
}

static void run(void* input, void* output) {
    pthreadpool_t pool = pthreadpool_create(4);
    CHECK(pthreadpool_get_threads_count(pool) == 4);
    xnn_runtime_t runtime;
    const xnn_external_value ends[] = {{INPUT, input}, {OUTPUT, output}};
    XNN(xnn_create_runtime_v2(graph, pool, 0, &runtime));
    XNN(xnn_reshape_runtime(runtime));
    XNN(xnn_setup_runtime_v2(runtime, 2, ends));
    XNN(xnn_invoke_runtime(runtime));
    XNN(xnn_delete_runtime(runtime));
    pthreadpool_destroy(pool);
}

// A padded 3x3 convolution with ReLU, 2x2 max pooling, a dense layer and softmax.
// Channels are last.
static void convnet(std::size_t side, std::size_t channels) {
    auto image = receive<float>();
    const auto filters = receive<float>(), bias = receive<float>(), dense = receive<float>();
    const std::size_t maps = bias.size(), features = side / 2 * (side / 2) * maps;
    std::vector<float> result(dense.size() / features);

    const auto input = floats({1, side, side, channels}, nullptr, INPUT);
    const auto convolved = floats({1, side, side, maps}, nullptr);
    const auto pooled = floats({1, side / 2, side / 2, maps}, nullptr);
    const auto flat = floats({1, features}, nullptr), scores = floats({1, result.size()}, nullptr);
    const Shape flat_shape = {1, features};
    XNN(xnn_define_convolution_2d(graph, 1, 1, 1, 1, 3, 3, 1, 1, 1, 1, 1, channels, maps, 0,
                                  INFINITY, input, floats({maps, 3, 3, channels}, filters.data()),
                                  floats({maps}, bias.data()), convolved, 0));
    XNN(xnn_define_max_pooling_2d(graph, 0, 0, 0, 0, 2, 2, 2, 2, 1, 1, -INFINITY, INFINITY,
                                  convolved, pooled, 0));
    XNN(xnn_define_static_reshape(graph, 2, flat_shape.data(), pooled, flat, 0));
    const auto weights = floats({result.size(), features}, dense.data());
    XNN(xnn_define_fully_connected(graph, -INFINITY, INFINITY, flat, weights, INNER, scores, 0));
    XNN(xnn_define_softmax(graph, scores, floats({1, result.size()}, nullptr, OUTPUT), 0));
    run(image.data(), result.data());
    send(result);
}

// A matrix product divided by `scale`: dot-product kernels, where the CPU has them.
static void int8_product(std::size_t depth, float scale) {
    auto inputs = receive<std::int8_t>();
    const auto weights = receive<std::int8_t>();
    const std::size_t rows = inputs.size() / depth, columns = weights.size() / depth;
    std::vector<std::int8_t> result(rows * columns);
    XNN(xnn_define_fully_connected(graph, -INFINITY, INFINITY,
                                   integers({rows, depth}, 1, nullptr, INPUT),
                                   integers({columns, depth}, 1, weights.data(), INNER), INNER,
                                   integers({rows, columns}, scale, nullptr, OUTPUT), 0));
    run(inputs.data(), result.data());
    send(result);
}

// Floats times 4-bit weights, which have a scale for each column or, if `block` is not 0, for
// each block of a column. These are the products that KleidiAI has kernels for.
static void int4_product(std::size_t depth, std::size_t block) {
    constexpr std::uint32_t PACK_FOR_GEMM = 0x80, PACK_FOR_QB4W_GEMM = 0x100;  // in no public header
    auto inputs = receive<float>();
    const auto nibbles = receive<std::uint8_t>(), scales = receive<std::uint8_t>();
    const auto bias = receive<float>();
    const std::size_t rows = inputs.size() / depth, columns = bias.size();
    const std::size_t input_shape[] = {rows, depth}, weights_shape[] = {columns, depth};
    std::vector<float> result(rows * columns);

    std::uint32_t quantized, weights;
    XNN(xnn_define_dynamically_quantized_tensor_value(graph, xnn_datatype_qdint8, 2, 1, input_shape,
                                                      INNER, 0, &quantized));
    if (block) {
        XNN(xnn_define_blockwise_quantized_tensor_value(
            graph, xnn_datatype_qbint4, 8, reinterpret_cast<const std::uint16_t*>(scales.data()), 2,
            0, block, weights_shape, nibbles.data(), INNER, 0, &weights));
    } else {
        XNN(xnn_define_channelwise_quantized_tensor_value_v2(
            graph, xnn_datatype_qcint4, 8, reinterpret_cast<const float*>(scales.data()), 2, 0,
            weights_shape, nibbles.data(), INNER, 0, &weights));
    }
    XNN(xnn_define_unary(graph, xnn_unary_convert, nullptr, floats({rows, depth}, nullptr, INPUT),
                         quantized, block ? PACK_FOR_QB4W_GEMM : PACK_FOR_GEMM));
    XNN(xnn_define_fully_connected(graph, -INFINITY, INFINITY, quantized, weights,
                                   floats({columns}, bias.data()),
                                   floats({rows, columns}, nullptr, OUTPUT), 0));
    run(inputs.data(), result.data());
    send(result);
}

int main(int, char** argv) {
    XNN(xnn_initialize(nullptr));
    XNN(xnn_create_subgraph(2, 0, &graph));
    if (argv[1] == std::string("convnet")) {
        convnet(std::atoi(argv[2]), std::atoi(argv[3]));
    } else if (argv[1] == std::string("int4")) {
        int4_product(std::atoi(argv[2]), std::atoi(argv[3]));
    } else {
        int8_product(std::atoi(argv[2]), std::atoi(argv[3]));
    }
}
