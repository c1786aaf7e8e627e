#include "checks.h"

#include <cstdarg>
#include <cstdint>
#include <cstdio>

namespace kernels {
namespace {

const char* type_name(DataType type) {
    return type == DataType::F32 ? "F32" : type == DataType::S8 ? "S8" : "S32";
}

std::string shape_text(const Shape& shape) {
    std::string text = "[";
    for (std::size_t extent : shape) {
        if (text.size() > 1) text += ", ";
        text += std::to_string(extent);
    }
    return text + "]";
}

// How many places a window takes along one axis; 0 if it does not fit.
std::size_t positions(std::size_t extent, std::size_t window, std::size_t stride, std::size_t pad) {
    if (pad > (SIZE_MAX - extent) / 2 || extent + 2 * pad < window) return 0;
    return (extent + 2 * pad - window) / stride + 1;
}

}  // namespace

Status invalid_argument(const char* format, ...) {
    char text[256];
    std::va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return {ErrorCode::InvalidArgument, text};
}

Status check_size(const char* name, const TensorInfo& info) {
    if (info.elements() > 0) return {};
    return invalid_argument("%s has shape %s, which is empty or too large", name,
                            shape_text(info.shape).c_str());
}

Status check_type(const char* name, const TensorInfo& info, DataType type) {
    if (info.type == type) return check_size(name, info);
    return invalid_argument("%s has type %s, expected %s", name, type_name(info.type),
                            type_name(type));
}

Status check_rank(const char* name, const TensorInfo& info, DataType type, std::size_t rank) {
    if (info.shape.size() == rank) return check_type(name, info, type);
    return invalid_argument("%s has shape %s, expected %zu dimensions", name,
                            shape_text(info.shape).c_str(), rank);
}

Status check_shape(const char* name, const TensorInfo& info, DataType type, const Shape& shape) {
    if (info.shape == shape) return check_type(name, info, type);
    return invalid_argument("%s has shape %s, expected %s", name, shape_text(info.shape).c_str(),
                            shape_text(shape).c_str());
}

Status check_window(const TensorInfo& input, const TensorInfo& output, std::size_t height,
                    std::size_t width, PadStride step, std::size_t output_channels) {
    if (step.stride_y == 0 || step.stride_x == 0) {
        return invalid_argument("a stride must be at least 1");
    }
    const std::size_t rows = positions(input.shape[1], height, step.stride_y, step.pad_y);
    const std::size_t columns = positions(input.shape[2], width, step.stride_x, step.pad_x);
    if (rows == 0 || columns == 0) {
        return invalid_argument("a %zux%zu window does not fit the padded input", height, width);
    }
    return check_shape("output", output, DataType::F32,
                       {input.shape[0], rows, columns, output_channels});
}

Status check_ready(std::initializer_list<const Tensor*> tensors) {
    for (const Tensor* tensor : tensors) {
        if (!tensor) return {ErrorCode::NotReady, "run() needs a successful configure() first"};
        if (!tensor->data<void>()) {
            return {ErrorCode::NotReady, "a tensor has no memory: call allocate() or import_memory()"};
        }
    }
    return {};
}

}  // namespace kernels
