#include "dispatch.h"

#include <cstdlib>
#include <cstring>

#if defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace kernels {
namespace {

bool asked_to_stop_at(const char* level) {
    const char* wanted = std::getenv("KERNELS_ISA");
    return wanted && std::strcmp(wanted, level) == 0;
}

KernelSet choose() {
    const KernelSet portable{
        {"portable", "portable", "portable"}, relu_portable, gemm_f32_portable, gemm_s8_portable};
    if (asked_to_stop_at("portable")) return portable;
#if defined(__aarch64__)
    constexpr unsigned long hwcap_asimddp = 1UL << 20;  // older C libraries have no name for it
    if ((getauxval(AT_HWCAP) & hwcap_asimddp) && !asked_to_stop_at("neon")) {
        return {{"neon", "neon", "dotprod"}, relu_neon, gemm_f32_neon, gemm_s8_dotprod};
    }
    return {{"neon", "neon", "neon"}, relu_neon, gemm_f32_neon, gemm_s8_neon};
#elif defined(__x86_64__)
    __builtin_cpu_init();  // the caller may be a static initialiser that runs before libgcc's
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return {{"avx2", "avx2", "avx2"}, relu_avx2, gemm_f32_avx2, gemm_s8_avx2};
    }
#endif
    return portable;
}

}  // namespace

const KernelSet& kernel_set() {
    static const KernelSet chosen = choose();
    return chosen;
}

KernelNames selected_kernels() { return kernel_set().names; }

}  // namespace kernels
