// Prints, for each way of allocating, which allocator owns a block that the library made.
#include <malloc.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "maker.h"

extern "C" __attribute__((weak)) int mallctl(const char *, void *, size_t *, void *, size_t);
extern "C" __attribute__((weak)) bool mi_is_in_heap_region(const void *);
#pragma weak mallinfo

static uint64_t allocated_by_jemalloc() {
    uint64_t bytes = 0;
    size_t size = sizeof bytes;
    if (mallctl) mallctl("thread.allocated", &bytes, &size, nullptr, 0);
    return bytes;
}

static void require(bool condition) {
    if (!condition) std::abort();
}

// Each allocator is asked in its own way. Two answers, or none, fail the test.
static void report(const char *form, const void *block, uint64_t before) {
    char owner[32];
    std::snprintf(owner, sizeof owner, "%s%s%s", mallinfo && mallinfo().uordblks ? "system" : "",
                  allocated_by_jemalloc() > before ? "jemalloc" : "",
                  mi_is_in_heap_region && mi_is_in_heap_region(block) ? "mimalloc" : "");
    std::printf("%s: %s\n", form, owner);
}

template <typename Release>
static void check_block(const std::string &form, uintptr_t alignment, Release release) {
    const uint64_t before = allocated_by_jemalloc();
    void *block = make_block(form);
    require(block && reinterpret_cast<uintptr_t>(block) % alignment == 0);
    report(form.c_str(), block, before);
    std::thread([=] { release(block); }).join();
}

static void check_every_alignment() {
    for (size_t alignment = 8; alignment <= 65536; alignment *= 2)
        for (size_t size = 8; size <= 131072; size *= 2)
            for (size_t extra : {0, 24}) {
                void *volatile block = memalign(alignment, size + extra);
                require(block && reinterpret_cast<uintptr_t>(block) % alignment == 0);
                std::free(block);
            }
}

int main() {
    check_every_alignment();
    std::printf("string ABI: %d\n", _GLIBCXX_USE_CXX11_ABI);
    for (const char *form : {"malloc", "realloc", "strdup"}) check_block(form, 8, std::free);
    for (const char *form : {"aligned_alloc", "posix_memalign", "memalign"})
        check_block(form, 256, std::free);
    check_block("new", 8, [](void *block) { delete static_cast<long *>(block); });
    check_block("new[]", 8, [](void *block) { delete[] static_cast<char *>(block); });
    check_block("aligned new", 256, [](void *block) { delete static_cast<Tile *>(block); });

    const std::string name(40, 'x');
    uint64_t before = allocated_by_jemalloc();
    Record record = make_record(name);
    require(record.name == name + name && record.labels["label"] == name);
    require(record.order.size() == 3 && record.order.back() == 2);
    report("string", record.name.data(), before);
    report("container", &record.order.front(), before);

    before = allocated_by_jemalloc();
    try {
        fail(name);
    } catch (const Failure &failure) {
        require(failure.what() == name);
        report("exception", &failure, before);
    }
}
