#pragma once

namespace kernels {

// How many threads a function uses, counting the caller's, up to 256. It is the first that is set
// of: set_num_threads(), KERNELS_NUM_THREADS, OMP_NUM_THREADS and usable_cpus().
unsigned num_threads();

// 0 restores the default.
void set_num_threads(unsigned count);

}  // namespace kernels
