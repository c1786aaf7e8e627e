#include <cstdlib>
#include <stdexcept>

namespace backend {

void newer_instruction() {
#ifdef __aarch64__
    asm volatile(".inst 0x4e829420");  // sdot v0.4s, v1.16b, v2.16b
#else
    asm volatile(".byte 0x0f, 0x0b");  // ud2: no x86 instruction is missing from every machine
#endif
}

int read(const volatile int* cell) { return *cell; }

void release(char* block) { std::free(block); }

void refuse() { throw std::runtime_error("no such layer"); }

struct Registry {
    Registry() {
        if (std::getenv("CRASH_AT_START")) newer_instruction();
    }
} registry;

}  // namespace backend
