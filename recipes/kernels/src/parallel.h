#pragma once

#include <cstddef>

namespace kernels {

struct RangeTask {
    void (*call)(const void* context, std::size_t begin, std::size_t end);
    const void* context;
    std::size_t count;
};

void run_in_pool(RangeTask task);

// Splits [0, count) among the threads, calls body(begin, end) on each part and waits for all.
// The body must not call parallel_for itself.
template <typename Body> void parallel_for(std::size_t count, const Body& body) {
    const auto call = [](const void* context, std::size_t begin, std::size_t end) {
        (*static_cast<const Body*>(context))(begin, end);
    };
    run_in_pool({call, &body, count});
}

}  // namespace kernels
