// Arrays from the test and back: each is its size in bytes, as 64 bits, then the bytes.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(condition) \
    if (!(condition)) std::fprintf(stderr, "failed: %s\n", #condition), std::exit(1)

template <typename T>
std::vector<T> receive() {
    std::uint64_t bytes = 0;
    CHECK(std::fread(&bytes, sizeof bytes, 1, stdin) == 1);
    std::vector<T> values;
    values.reserve((bytes + 128) / sizeof(T));  // XNNPACK's kernels read past the end
    values.resize(bytes / sizeof(T));
    CHECK(std::fread(values.data(), 1, bytes, stdin) == bytes);
    return values;
}

template <typename T>
void send(const T* values, std::size_t count) {
    const std::uint64_t bytes = count * sizeof(T);
    std::fwrite(&bytes, sizeof bytes, 1, stdout);
    std::fwrite(values, 1, bytes, stdout);
}

template <typename T>
void send(const std::vector<T>& values) {
    send(values.data(), values.size());
}
