// Every function is used in the same steps:
//   validate   says whether tensors of these shapes and types would do
//   configure  validates, remembers the tensors (which must outlive it) and allocates scratch space
//   run        computes, as often as wanted; only now do the tensors need memory
#pragma once

#include <cstddef>

#include "kernels/status.h"
#include "kernels/tensor.h"

namespace kernels {

// How a window moves over an image. The padding is added on both sides.
struct PadStride {
    std::size_t stride_y = 1, stride_x = 1;
    std::size_t pad_y = 0, pad_x = 0;
};

// max(x, 0) on F32. The output may be the input.
class Relu {
public:
    static Status validate(const TensorInfo& input, const TensorInfo& output);
    Status configure(const Tensor& input, Tensor& output);
    Status run();

private:
    const Tensor* input_ = nullptr;
    Tensor* output_ = nullptr;
};

// c[M, N] = a[M, K] x b[K, N]: either all F32, or S8 inputs with an exact S32 result.
class Gemm {
public:
    static Status validate(const TensorInfo& a, const TensorInfo& b, const TensorInfo& c);
    Status configure(const Tensor& a, const Tensor& b, Tensor& c);
    Status run();

private:
    const Tensor* a_ = nullptr;
    const Tensor* b_ = nullptr;
    Tensor* c_ = nullptr;
    Tensor packed_a_, packed_b_;
};

// F32 images [N, H, W, C], weights [height, width, C, filters], and a bias [filters] or null.
class Convolution {
public:
    static Status validate(const TensorInfo& input, const TensorInfo& weights,
                           const TensorInfo* bias, const TensorInfo& output, PadStride step = {});
    Status configure(const Tensor& input, const Tensor& weights, const Tensor* bias, Tensor& output,
                     PadStride step = {});
    Status run();

private:
    void gather_patches();

    const Tensor* input_ = nullptr;
    const Tensor* weights_ = nullptr;
    const Tensor* bias_ = nullptr;
    Tensor* output_ = nullptr;
    PadStride step_;
    Tensor patches_, weights_matrix_, output_matrix_;
    Gemm gemm_;
};

enum class PoolingType { Max, Average };

struct PoolingInfo {
    PoolingType type = PoolingType::Max;
    std::size_t height = 2, width = 2;
    PadStride step{2, 2, 0, 0};
};

// F32 images [N, H, W, C]. Padding counts towards neither a maximum nor an average.
class Pooling {
public:
    static Status validate(const TensorInfo& input, const TensorInfo& output, PoolingInfo pool = {});
    Status configure(const Tensor& input, Tensor& output, PoolingInfo pool = {});
    Status run();

private:
    const Tensor* input_ = nullptr;
    Tensor* output_ = nullptr;
    PoolingInfo pool_;
};

// Softmax along the last dimension, on F32. The output may be the input.
class Softmax {
public:
    static Status validate(const TensorInfo& input, const TensorInfo& output);
    Status configure(const Tensor& input, Tensor& output);
    Status run();

private:
    const Tensor* input_ = nullptr;
    Tensor* output_ = nullptr;
};

}  // namespace kernels
