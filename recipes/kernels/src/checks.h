// Argument checks that the functions share.
#pragma once

#include <cstddef>
#include <initializer_list>

#include "kernels/functions.h"

#define KERNELS_RETURN_ON_ERROR(call)                            \
    do {                                                         \
        if (::kernels::Status status = (call); !status) return status; \
    } while (false)

namespace kernels {

[[gnu::format(printf, 1, 2)]] Status invalid_argument(const char* format, ...);

Status check_size(const char* name, const TensorInfo& info);
Status check_type(const char* name, const TensorInfo& info, DataType type);
Status check_rank(const char* name, const TensorInfo& info, DataType type, std::size_t rank);
Status check_shape(const char* name, const TensorInfo& info, DataType type, const Shape& shape);

// Checks that `output` is what a window of height x width makes of the images `input`.
Status check_window(const TensorInfo& input, const TensorInfo& output, std::size_t height,
                    std::size_t width, PadStride step, std::size_t output_channels);

// Checks that a function was configured with these tensors and that they have memory.
Status check_ready(std::initializer_list<const Tensor*> tensors);

}  // namespace kernels
