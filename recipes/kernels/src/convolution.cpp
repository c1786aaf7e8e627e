// Convolution as one GEMM: a row of input values for each output pixel, times the weights.
#include <cstring>

#include "checks.h"
#include "kernels/functions.h"
#include "parallel.h"
#include "window.h"

namespace kernels {

Status Convolution::validate(const TensorInfo& input, const TensorInfo& weights,
                             const TensorInfo* bias, const TensorInfo& output, PadStride step) {
    KERNELS_RETURN_ON_ERROR(check_rank("input", input, DataType::F32, 4));
    KERNELS_RETURN_ON_ERROR(check_rank("weights", weights, DataType::F32, 4));
    if (weights.shape[2] != input.shape[3]) {
        return invalid_argument("input has %zu channels but the weights take %zu", input.shape[3],
                                weights.shape[2]);
    }
    const std::size_t filters = weights.shape[3];
    if (bias) KERNELS_RETURN_ON_ERROR(check_shape("bias", *bias, DataType::F32, {filters}));
    return check_window(input, output, weights.shape[0], weights.shape[1], step, filters);
}

Status Convolution::configure(const Tensor& input, const Tensor& weights, const Tensor* bias,
                              Tensor& output, PadStride step) {
    output_ = nullptr;
    KERNELS_RETURN_ON_ERROR(
        validate(input.info(), weights.info(), bias ? &bias->info() : nullptr, output.info(), step));
    const std::size_t filters = weights.info().shape[3];
    const std::size_t pixels = output.info().elements() / filters;
    const std::size_t patch_size = weights.info().elements() / filters;
    patches_.init({{pixels, patch_size}});
    weights_matrix_.init({{patch_size, filters}});
    output_matrix_.init({{pixels, filters}});
    KERNELS_RETURN_ON_ERROR(patches_.allocate());
    KERNELS_RETURN_ON_ERROR(gemm_.configure(patches_, weights_matrix_, output_matrix_));
    input_ = &input;
    weights_ = &weights;
    bias_ = bias;
    output_ = &output;
    step_ = step;
    return {};
}

// Padding is never written, and stays zero from allocate().
void Convolution::gather_patches() {
    const Shape& window = weights_->info().shape;
    const std::size_t channels = window[2];
    parallel_for(patches_.info().shape[0], [&](std::size_t begin, std::size_t end) {
        for (std::size_t pixel = begin; pixel < end; ++pixel) {
            float* patch = patches_.data<float>() + pixel * patches_.info().shape[1];
            visit_window(*input_, output_->info().shape, pixel, window[0], window[1], step_,
                         [&](std::size_t place, const float* values) {
                             std::memcpy(patch + place * channels, values, channels * sizeof(float));
                         });
        }
    });
}

Status Convolution::run() {
    KERNELS_RETURN_ON_ERROR(check_ready({output_, input_, weights_}));
    if (bias_) KERNELS_RETURN_ON_ERROR(check_ready({bias_}));
    // The GEMM only reads the weights.
    float* weights = const_cast<float*>(weights_->data<float>());
    float* output = output_->data<float>();
    KERNELS_RETURN_ON_ERROR(weights_matrix_.import_memory(weights, weights_->info().bytes()));
    KERNELS_RETURN_ON_ERROR(output_matrix_.import_memory(output, output_->info().bytes()));
    gather_patches();
    KERNELS_RETURN_ON_ERROR(gemm_.run());
    if (bias_) {
        const Shape& matrix = output_matrix_.info().shape;
        for (std::size_t pixel = 0; pixel < matrix[0]; ++pixel, output += matrix[1]) {
            for (std::size_t i = 0; i < matrix[1]; ++i) output[i] += bias_->data<float>()[i];
        }
    }
    return {};
}

}  // namespace kernels
