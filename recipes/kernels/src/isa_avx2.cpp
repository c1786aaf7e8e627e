// Built for AVX2 and FMA, yet loaded on every CPU. So: no static initialisers, and no inline
// functions or templates, the standard library's included.
#include <immintrin.h>

#include "isa.h"

namespace kernels {

void relu_avx2(const float* input, float* output, size_t count) {
    for (; count >= 8; count -= 8, input += 8, output += 8) {
        // A mask, because the max instruction would either lose NaN or keep -0.
        const __m256 values = _mm256_loadu_ps(input);
        const __m256 keep = _mm256_cmp_ps(values, _mm256_setzero_ps(), _CMP_NLE_UQ);
        _mm256_storeu_ps(output, _mm256_and_ps(values, keep));
    }
    relu_portable(input, output, count);
}

void gemm_f32_avx2(const float* a, const float* b, size_t steps, float* tile) {
    __m256 sums[tile_rows][2] = {};
    for (; steps > 0; --steps, a += tile_rows, b += f32_columns) {
        const __m256 left = _mm256_loadu_ps(b), right = _mm256_loadu_ps(b + 8);
#pragma GCC unroll 4
        for (size_t row = 0; row < tile_rows; ++row) {
            const __m256 repeated = _mm256_set1_ps(a[row]);
            sums[row][0] = _mm256_fmadd_ps(repeated, left, sums[row][0]);
            sums[row][1] = _mm256_fmadd_ps(repeated, right, sums[row][1]);
        }
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) _mm256_storeu_ps(tile + 8 * i, sums[i / 2][i % 2]);
}

void gemm_s8_avx2(const int8_t* a, const int8_t* b, size_t steps, int32_t* tile) {
    // A vector holds four columns, each as two partial sums. The inputs are widened first, as
    // AVX2's own 8-bit multiply saturates.
    __m256i sums[tile_rows][2] = {};
    for (; steps > 0; --steps, a += tile_rows * s8_group, b += s8_columns * s8_group) {
        const auto* columns = reinterpret_cast<const __m128i*>(b);
        const __m256i left = _mm256_cvtepi8_epi16(_mm_loadu_si128(columns));
        const __m256i right = _mm256_cvtepi8_epi16(_mm_loadu_si128(columns + 1));
#pragma GCC unroll 4
        for (size_t row = 0; row < tile_rows; ++row) {
            int32_t group;
            __builtin_memcpy(&group, a + row * s8_group, sizeof group);
            const __m256i repeated = _mm256_cvtepi8_epi16(_mm_set1_epi32(group));
            sums[row][0] = _mm256_add_epi32(sums[row][0], _mm256_madd_epi16(repeated, left));
            sums[row][1] = _mm256_add_epi32(sums[row][1], _mm256_madd_epi16(repeated, right));
        }
    }
#pragma GCC unroll 4
    for (size_t row = 0; row < tile_rows; ++row) {
        // The horizontal add leaves the columns in the order 0 1 4 5 2 3 6 7.
        const __m256i totals = _mm256_hadd_epi32(sums[row][0], sums[row][1]);
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(tile + row * s8_columns),
                            _mm256_permute4x64_epi64(totals, _MM_SHUFFLE(3, 1, 2, 0)));
    }
}

}  // namespace kernels
