#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "kernels/status.h"

namespace kernels {

enum class DataType { F32, S8, S32 };

// Outermost dimension first and no padding, as in a C array.
using Shape = std::vector<std::size_t>;

struct TensorInfo {
    Shape shape;
    DataType type = DataType::F32;

    std::size_t element_size() const;
    // Both are 0 for a shape that is empty or too large to address.
    std::size_t elements() const;
    std::size_t bytes() const;
};

// Describes its data at first; allocate() or import_memory() then gives it memory.
class Tensor {
public:
    Tensor() = default;
    explicit Tensor(Shape shape, DataType type = DataType::F32) : info_{std::move(shape), type} {}
    Tensor(const Tensor&) = delete;
    Tensor& operator=(const Tensor&) = delete;
    ~Tensor();

    // Describes the tensor afresh and drops its memory. Functions that use it need configuring again.
    void init(TensorInfo info);
    // Gives it zeroed memory of its own.
    Status allocate();
    // Uses the caller's memory, without a copy, for as long as the tensor is in use.
    Status import_memory(void* memory, std::size_t bytes);

    const TensorInfo& info() const { return info_; }
    template <typename T> T* data() { return static_cast<T*>(memory_); }
    template <typename T> const T* data() const { return static_cast<const T*>(memory_); }

private:
    void release();

    TensorInfo info_;
    void* memory_ = nullptr;
    void* owned_ = nullptr;
};

}  // namespace kernels
