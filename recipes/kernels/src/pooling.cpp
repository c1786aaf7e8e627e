#include <limits>

#include "checks.h"
#include "kernels/functions.h"
#include "parallel.h"
#include "window.h"

namespace kernels {
namespace {

void pool_pixel(const Tensor& input, Tensor& output, std::size_t pixel, const PoolingInfo& pool) {
    const bool average = pool.type == PoolingType::Average;
    const std::size_t channels = input.info().shape[3];
    float* result = output.data<float>() + pixel * channels;
    for (std::size_t i = 0; i < channels; ++i) {
        result[i] = average ? 0 : -std::numeric_limits<float>::infinity();
    }
    std::size_t seen = 0;
    const auto add = [&](std::size_t, const float* values) {
        ++seen;
        for (std::size_t i = 0; i < channels; ++i) {
            if (average) {
                result[i] += values[i];
            } else if (values[i] > result[i]) {
                result[i] = values[i];
            }
        }
    };
    visit_window(input, output.info().shape, pixel, pool.height, pool.width, pool.step, add);
    if (average) {
        for (std::size_t i = 0; i < channels; ++i) result[i] /= static_cast<float>(seen);
    }
}

}  // namespace

Status Pooling::validate(const TensorInfo& input, const TensorInfo& output, PoolingInfo pool) {
    KERNELS_RETURN_ON_ERROR(check_rank("input", input, DataType::F32, 4));
    // Otherwise some window would hold nothing but padding.
    if (pool.step.pad_y >= pool.height || pool.step.pad_x >= pool.width) {
        return invalid_argument("a %zux%zu window must be larger than its padding", pool.height,
                                pool.width);
    }
    return check_window(input, output, pool.height, pool.width, pool.step, input.shape[3]);
}

Status Pooling::configure(const Tensor& input, Tensor& output, PoolingInfo pool) {
    output_ = nullptr;
    KERNELS_RETURN_ON_ERROR(validate(input.info(), output.info(), pool));
    input_ = &input;
    output_ = &output;
    pool_ = pool;
    return {};
}

Status Pooling::run() {
    KERNELS_RETURN_ON_ERROR(check_ready({output_, input_}));
    if (input_->data<float>() == output_->data<float>()) {
        return invalid_argument("pooling cannot write over its input");
    }
    const std::size_t pixels = output_->info().elements() / output_->info().shape[3];
    parallel_for(pixels, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) pool_pixel(*input_, *output_, i, pool_);
    });
    return {};
}

}  // namespace kernels
