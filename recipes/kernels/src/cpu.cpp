#include "kernels/cpu.h"

#include <sched.h>
#include <unistd.h>

#include <cstdio>

namespace kernels {
namespace {

long allowed_cpus() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
    return sysconf(_SC_NPROCESSORS_ONLN);
}

// Reads the one or two numbers that a file starts with, and returns how many it found.
int read_numbers(const char* path, long (&numbers)[2]) {
    std::FILE* file = std::fopen(path, "r");
    if (!file) return 0;
    const int found = std::fscanf(file, "%ld %ld", &numbers[0], &numbers[1]);
    std::fclose(file);
    return found;
}

long whole_cpus(long quota, long period) {
    return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

// A container limited by `docker run --cpus` still sees every CPU. 0 if there is no limit.
long container_quota() {
    long quota[2], period[2];
    if (read_numbers("/sys/fs/cgroup/cpu.max", quota) == 2) return whole_cpus(quota[0], quota[1]);
    if (read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota) == 1 &&
        read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_period_us", period) == 1) {
        return whole_cpus(quota[0], period[0]);
    }
    return 0;
}

}  // namespace

unsigned usable_cpus() {
    long count = allowed_cpus();
    if (const long quota = container_quota(); quota > 0 && quota < count) count = quota;
    return count > 0 ? static_cast<unsigned>(count) : 1;
}

std::size_t l2_cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE  // glibc only
    if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) {
        return static_cast<std::size_t>(bytes);
    }
#endif
    return 256 * 1024;
}

}  // namespace kernels
