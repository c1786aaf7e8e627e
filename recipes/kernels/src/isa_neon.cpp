// Armv8.0 Neon. The loops over a tile are unrolled so that its sums stay in registers.
#include <arm_neon.h>

#include "isa.h"

namespace kernels {

void relu_neon(const float* input, float* output, size_t count) {
    for (; count >= 4; count -= 4, input += 4, output += 4) {
        vst1q_f32(output, vmaxq_f32(vld1q_f32(input), vdupq_n_f32(0)));
    }
    relu_portable(input, output, count);
}

void gemm_f32_neon(const float* a, const float* b, size_t steps, float* tile) {
    float32x4_t sums[tile_rows][4] = {};
    for (; steps > 0; --steps, a += tile_rows, b += f32_columns) {
        const float32x4_t rows = vld1q_f32(a);
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; ++i) {
            const float32x4_t columns = vld1q_f32(b + 4 * i);
            sums[0][i] = vfmaq_laneq_f32(sums[0][i], columns, rows, 0);
            sums[1][i] = vfmaq_laneq_f32(sums[1][i], columns, rows, 1);
            sums[2][i] = vfmaq_laneq_f32(sums[2][i], columns, rows, 2);
            sums[3][i] = vfmaq_laneq_f32(sums[3][i], columns, rows, 3);
        }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < 16; ++i) vst1q_f32(tile + 4 * i, sums[i / 4][i % 4]);
}

void gemm_s8_neon(const int8_t* a, const int8_t* b, size_t steps, int32_t* tile) {
    // A vector holds two columns, each as two partial sums.
    int32x4_t sums[tile_rows][4] = {};
    for (; steps > 0; --steps, a += tile_rows * s8_group, b += s8_columns * s8_group) {
        const int32x4_t rows = vreinterpretq_s32_s8(vld1q_s8(a));
        const int32x2_t repeated[] = {vdup_laneq_s32(rows, 0), vdup_laneq_s32(rows, 1),
                                      vdup_laneq_s32(rows, 2), vdup_laneq_s32(rows, 3)};
#pragma GCC unroll 16
        for (size_t i = 0; i < 16; ++i) {
            // Widen before adding: two products of -128 and -128 would overflow 16 bits.
            const int16x8_t products =
                vmull_s8(vreinterpret_s8_s32(repeated[i / 4]), vld1_s8(b + 8 * (i % 4)));
            sums[i / 4][i % 4] = vpadalq_s16(sums[i / 4][i % 4], products);
        }
    }
#pragma GCC unroll 4
    for (size_t row = 0; row < tile_rows; ++row) {
        vst1q_s32(tile + row * s8_columns, vpaddq_s32(sums[row][0], sums[row][1]));
        vst1q_s32(tile + row * s8_columns + 4, vpaddq_s32(sums[row][2], sums[row][3]));
    }
}

}  // namespace kernels
