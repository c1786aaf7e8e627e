#pragma once

#include "isa.h"
#include "kernels/cpu.h"

namespace kernels {

struct KernelSet {
    KernelNames names;
    ReluKernel* relu;
    GemmF32Kernel* gemm_f32;
    GemmS8Kernel* gemm_s8;
};

// Chosen at the first call, not at load time.
const KernelSet& kernel_set();

}  // namespace kernels
