// Plain C++, for any architecture.
#include <cstring>

#include "isa.h"

namespace kernels {

void relu_portable(const float* input, float* output, size_t count) {
    for (size_t i = 0; i < count; ++i) output[i] = input[i] <= 0 ? 0 : input[i];  // keeps NaN
}

void gemm_f32_portable(const float* a, const float* b, size_t steps, float* tile) {
    float sums[tile_rows][f32_columns] = {};
    for (; steps > 0; --steps, a += tile_rows, b += f32_columns) {
        for (size_t row = 0; row < tile_rows; ++row) {
            for (size_t column = 0; column < f32_columns; ++column) {
                sums[row][column] += a[row] * b[column];
            }
        }
    }
    std::memcpy(tile, sums, sizeof sums);
}

void gemm_s8_portable(const int8_t* a, const int8_t* b, size_t steps, int32_t* tile) {
    int32_t sums[tile_rows][s8_columns] = {};
    for (; steps > 0; --steps, a += tile_rows * s8_group, b += s8_columns * s8_group) {
        for (size_t row = 0; row < tile_rows; ++row) {
            for (size_t column = 0; column < s8_columns; ++column) {
                for (size_t k = 0; k < s8_group; ++k) {
                    sums[row][column] += a[row * s8_group + k] * b[column * s8_group + k];
                }
            }
        }
    }
    std::memcpy(tile, sums, sizeof sums);
}

}  // namespace kernels
