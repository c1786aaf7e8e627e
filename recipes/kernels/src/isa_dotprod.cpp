// Built for Armv8.2 with dot products, yet loaded on every CPU. So: no static initialisers, and no
// inline functions or templates, the standard library's included.
#include <arm_neon.h>

#include "isa.h"

namespace kernels {

void gemm_s8_dotprod(const int8_t* a, const int8_t* b, size_t steps, int32_t* tile) {
    int32x4_t sums[tile_rows][2] = {};
    for (; steps > 0; --steps, a += tile_rows * s8_group, b += s8_columns * s8_group) {
        const int8x16_t rows = vld1q_s8(a);
#pragma GCC unroll 2
        for (size_t i = 0; i < 2; ++i) {
            const int8x16_t columns = vld1q_s8(b + 16 * i);
            sums[0][i] = vdotq_laneq_s32(sums[0][i], columns, rows, 0);
            sums[1][i] = vdotq_laneq_s32(sums[1][i], columns, rows, 1);
            sums[2][i] = vdotq_laneq_s32(sums[2][i], columns, rows, 2);
            sums[3][i] = vdotq_laneq_s32(sums[3][i], columns, rows, 3);
        }
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) vst1q_s32(tile + 4 * i, sums[i / 2][i % 2]);
}

}  // namespace kernels
