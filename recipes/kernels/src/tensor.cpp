#include "kernels/tensor.h"

#include <cstdint>
#include <cstdlib>

#include "checks.h"

namespace kernels {

std::size_t TensorInfo::element_size() const { return type == DataType::S8 ? 1 : 4; }

std::size_t TensorInfo::elements() const {
    const std::size_t limit = PTRDIFF_MAX / element_size();
    std::size_t count = shape.empty() ? 0 : 1;
    for (std::size_t extent : shape) {
        if (extent == 0 || count > limit / extent) return 0;
        count *= extent;
    }
    return count;
}

std::size_t TensorInfo::bytes() const { return elements() * element_size(); }

Tensor::~Tensor() { release(); }

void Tensor::release() {
    std::free(owned_);
    memory_ = owned_ = nullptr;
}

void Tensor::init(TensorInfo info) {
    release();
    info_ = std::move(info);
}

Status Tensor::allocate() {
    KERNELS_RETURN_ON_ERROR(check_size("the tensor", info_));
    release();
    memory_ = owned_ = std::calloc(info_.elements(), info_.element_size());
    if (!memory_) return {ErrorCode::OutOfMemory, "not enough memory for the tensor"};
    return {};
}

Status Tensor::import_memory(void* memory, std::size_t bytes) {
    KERNELS_RETURN_ON_ERROR(check_size("the tensor", info_));
    if (!memory) return invalid_argument("cannot import a null pointer");
    if (reinterpret_cast<std::uintptr_t>(memory) % info_.element_size() != 0) {
        return invalid_argument("the memory is not aligned to %zu bytes", info_.element_size());
    }
    if (bytes < info_.bytes()) {
        return invalid_argument("the memory holds %zu bytes, expected %zu", bytes, info_.bytes());
    }
    if (memory != owned_) release();
    memory_ = memory;
    return {};
}

}  // namespace kernels
