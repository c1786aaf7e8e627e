// The walk over a sliding window that convolution and pooling share.
#pragma once

#include <cstddef>

#include "kernels/functions.h"

namespace kernels {

// Calls visit(place in the window, the channels there) for each input pixel that lies under the
// window of the given output pixel. Padding is skipped.
template <typename Visit>
void visit_window(const Tensor& input, const Shape& output, std::size_t pixel, std::size_t height,
                  std::size_t width, PadStride step, const Visit& visit) {
    const Shape& in = input.info().shape;
    const std::size_t image = pixel / output[2] / output[1];
    // In the padding above and to the left these wrap around, and so fail the bounds test too.
    const std::size_t top = pixel / output[2] % output[1] * step.stride_y - step.pad_y;
    const std::size_t left = pixel % output[2] * step.stride_x - step.pad_x;
    for (std::size_t dy = 0; dy < height; ++dy) {
        for (std::size_t dx = 0; dx < width; ++dx) {
            const std::size_t y = top + dy, x = left + dx;
            if (y >= in[1] || x >= in[2]) continue;
            visit(dy * width + dx, input.data<float>() + ((image * in[1] + y) * in[2] + x) * in[3]);
        }
    }
}

}  // namespace kernels
