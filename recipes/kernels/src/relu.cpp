#include "checks.h"
#include "dispatch.h"
#include "kernels/functions.h"
#include "parallel.h"

namespace kernels {

Status Relu::validate(const TensorInfo& input, const TensorInfo& output) {
    KERNELS_RETURN_ON_ERROR(check_type("input", input, DataType::F32));
    return check_shape("output", output, DataType::F32, input.shape);
}

Status Relu::configure(const Tensor& input, Tensor& output) {
    output_ = nullptr;
    KERNELS_RETURN_ON_ERROR(validate(input.info(), output.info()));
    input_ = &input;
    output_ = &output;
    return {};
}

Status Relu::run() {
    KERNELS_RETURN_ON_ERROR(check_ready({output_, input_}));
    parallel_for(input_->info().elements(), [&](size_t begin, size_t end) {
        kernel_set().relu(input_->data<float>() + begin, output_->data<float>() + begin, end - begin);
    });
    return {};
}

}  // namespace kernels
