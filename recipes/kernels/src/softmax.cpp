#include <cmath>

#include "checks.h"
#include "kernels/functions.h"
#include "parallel.h"

namespace kernels {
namespace {

void softmax_row(const float* input, float* output, std::size_t count) {
    // Subtracting the largest value keeps exp() from overflowing.
    float largest = input[0];
    for (std::size_t i = 1; i < count; ++i) largest = input[i] > largest ? input[i] : largest;
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) {
        output[i] = std::exp(input[i] - largest);
        sum += output[i];
    }
    for (std::size_t i = 0; i < count; ++i) output[i] /= static_cast<float>(sum);
}

}  // namespace

Status Softmax::validate(const TensorInfo& input, const TensorInfo& output) {
    KERNELS_RETURN_ON_ERROR(check_type("input", input, DataType::F32));
    return check_shape("output", output, DataType::F32, input.shape);
}

Status Softmax::configure(const Tensor& input, Tensor& output) {
    output_ = nullptr;
    KERNELS_RETURN_ON_ERROR(validate(input.info(), output.info()));
    input_ = &input;
    output_ = &output;
    return {};
}

Status Softmax::run() {
    KERNELS_RETURN_ON_ERROR(check_ready({output_, input_}));
    const std::size_t width = input_->info().shape.back();
    parallel_for(input_->info().elements() / width, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin * width; i < end * width; i += width) {
            softmax_row(input_->data<float>() + i, output_->data<float>() + i, width);
        }
    });
    return {};
}

}  // namespace kernels
