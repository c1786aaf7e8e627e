// What the library found out about the machine. None of it fails when the system won't say.
#pragma once

#include <cstddef>

namespace kernels {

// Each is "portable", "neon", "dotprod" or "avx2".
struct KernelNames {
    const char* relu;
    const char* gemm_f32;
    const char* gemm_s8;
};

// The best kernels that this CPU runs. Set KERNELS_ISA to one of the names above to stop at that
// level; a name that the CPU lacks is ignored.
KernelNames selected_kernels();

// The CPUs that this process may run on, within its container's quota. At least 1.
unsigned usable_cpus();

// The size of the level 2 cache, or 256 KiB where it is unknown, as on most Arm systems.
std::size_t l2_cache_bytes();

}  // namespace kernels
