// The inner kernels, one set for each instruction set.
//
// Files built with their own -march include this, so it must define no function. The linker keeps
// any one copy of an inline function or template, and could hand theirs to a CPU that can't run it.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace kernels {

// A GEMM kernel writes one row-major tile of the result from two packed panels:
//   a[steps][tile_rows][group] and b[steps][columns][group], where steps x group covers K.
constexpr size_t tile_rows = 4;
constexpr size_t f32_columns = 16, f32_group = 1;
constexpr size_t s8_columns = 8, s8_group = 4;

using ReluKernel = void(const float* input, float* output, size_t count);
using GemmF32Kernel = void(const float* a, const float* b, size_t steps, float* tile);
using GemmS8Kernel = void(const int8_t* a, const int8_t* b, size_t steps, int32_t* tile);

// Never inlined, so that a profile shows them by name.
[[gnu::noinline]] ReluKernel relu_portable, relu_neon, relu_avx2;
[[gnu::noinline]] GemmF32Kernel gemm_f32_portable, gemm_f32_neon, gemm_f32_avx2;
[[gnu::noinline]] GemmS8Kernel gemm_s8_portable, gemm_s8_neon, gemm_s8_dotprod, gemm_s8_avx2;

}  // namespace kernels
