#include <algorithm>
#include <cstring>

#include "checks.h"
#include "dispatch.h"
#include "kernels/functions.h"
#include "parallel.h"

namespace kernels {
namespace {

// Any deeper, and a sum of products of -128 and -128 would overflow 32 bits.
constexpr size_t max_s8_depth = INT32_MAX / (128 * 128);

size_t divide_up(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }

// Copies the rows of a, or the columns of b, into panels [panel][step][line][group]. What lies
// beyond the matrix is never written, and stays zero from allocate().
template <size_t PanelLines, size_t Group, typename T>
void pack(const T* matrix, size_t lines, size_t line_stride, size_t depth, size_t depth_stride,
          T* packed) {
    const size_t panel_size = divide_up(depth, Group) * PanelLines * Group;
    parallel_for(divide_up(lines, PanelLines), [&](size_t begin, size_t end) {
        for (size_t line = begin * PanelLines; line < std::min(end * PanelLines, lines); ++line) {
            T* start = packed + line / PanelLines * panel_size + line % PanelLines * Group;
            for (size_t k = 0; k < depth; ++k) {
                start[k / Group * PanelLines * Group + k % Group] =
                    matrix[line * line_stride + k * depth_stride];
            }
        }
    });
}

template <size_t Columns, size_t Group, typename In, typename Out>
void multiply(void (*kernel)(const In*, const In*, size_t, Out*), const Tensor& a, const Tensor& b,
              In* packed_a, In* packed_b, Out* c) {
    const size_t m = a.info().shape[0], k = a.info().shape[1], n = b.info().shape[1];
    pack<tile_rows, Group>(a.data<In>(), m, k, k, 1, packed_a);
    pack<Columns, Group>(b.data<In>(), n, 1, k, n, packed_b);

    const size_t steps = divide_up(k, Group), depth = steps * Group;
    const auto compute_tile = [&](size_t row, size_t column) {
        Out tile[tile_rows * Columns];
        kernel(packed_a + row * depth, packed_b + column * depth, steps, tile);
        for (size_t i = 0; i < std::min(tile_rows, m - row); ++i) {
            std::memcpy(c + (row + i) * n + column, tile + i * Columns,
                        std::min(Columns, n - column) * sizeof(Out));
        }
    };

    // Every row of a passes over one block of b while that block is in the cache.
    static const size_t cache_budget = l2_cache_bytes() / 2;
    const size_t block = std::max<size_t>(1, cache_budget / (depth * Columns * sizeof(In))) * Columns;
    for (size_t first = 0; first < n; first += block) {
        const size_t tiles_across = divide_up(std::min(block, n - first), Columns);
        parallel_for(divide_up(m, tile_rows) * tiles_across, [&](size_t begin, size_t end) {
            for (size_t i = begin; i < end; ++i) {
                compute_tile(i / tiles_across * tile_rows, first + i % tiles_across * Columns);
            }
        });
    }
}

}  // namespace

Status Gemm::validate(const TensorInfo& a, const TensorInfo& b, const TensorInfo& c) {
    const bool s8 = a.type == DataType::S8;
    KERNELS_RETURN_ON_ERROR(check_rank("a", a, s8 ? DataType::S8 : DataType::F32, 2));
    KERNELS_RETURN_ON_ERROR(check_rank("b", b, a.type, 2));
    if (a.shape[1] != b.shape[0]) {
        return invalid_argument("a has %zu columns but b has %zu rows", a.shape[1], b.shape[0]);
    }
    if (s8 && a.shape[1] > max_s8_depth) {
        return invalid_argument("a has %zu columns; more than %zu could overflow S32", a.shape[1],
                                max_s8_depth);
    }
    return check_shape("c", c, s8 ? DataType::S32 : DataType::F32, {a.shape[0], b.shape[1]});
}

Status Gemm::configure(const Tensor& a, const Tensor& b, Tensor& c) {
    c_ = nullptr;
    KERNELS_RETURN_ON_ERROR(validate(a.info(), b.info(), c.info()));
    const DataType type = a.info().type;
    const size_t columns = type == DataType::S8 ? s8_columns : f32_columns;
    const size_t group = type == DataType::S8 ? s8_group : f32_group;
    const size_t steps = divide_up(a.info().shape[1], group);
    packed_a_.init({{divide_up(a.info().shape[0], tile_rows), steps, tile_rows, group}, type});
    packed_b_.init({{divide_up(b.info().shape[1], columns), steps, columns, group}, type});
    KERNELS_RETURN_ON_ERROR(packed_a_.allocate());
    KERNELS_RETURN_ON_ERROR(packed_b_.allocate());
    a_ = &a;
    b_ = &b;
    c_ = &c;
    return {};
}

Status Gemm::run() {
    KERNELS_RETURN_ON_ERROR(check_ready({c_, a_, b_}));
    if (a_->info().type == DataType::S8) {
        multiply<s8_columns, s8_group>(kernel_set().gemm_s8, *a_, *b_, packed_a_.data<int8_t>(),
                                       packed_b_.data<int8_t>(), c_->data<int32_t>());
    } else {
        multiply<f32_columns, f32_group>(kernel_set().gemm_f32, *a_, *b_, packed_a_.data<float>(),
                                         packed_b_.data<float>(), c_->data<float>());
    }
    return {};
}

}  // namespace kernels
