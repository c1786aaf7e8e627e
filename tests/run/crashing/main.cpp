// Fails in the way that its first argument names.
#include <unistd.h>

#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace backend {
void newer_instruction();
int read(const volatile int* cell);
void release(char* block);
void refuse();
}  // namespace backend

int recurse(volatile int depth) { return depth < 0 ? 0 : recurse(depth + 1) + depth; }

void raise_again(int number) {
    std::signal(number, SIG_DFL);
    std::raise(number);
}

void describe_surroundings() {
    struct sigaction action;
    sigaction(SIGSEGV, nullptr, &action);
    bool is_default = action.sa_handler == SIG_DFL && std::signal(SIGILL, SIG_DFL) == SIG_DFL;
    bool is_clean = !std::getenv("LD_PRELOAD") && !std::getenv("CROSSARM_CRASH_FOLDER");
    std::printf("default=%d clean=%d input=%c terminal=%d\n", is_default, is_clean, std::getchar(),
                isatty(2));
}

// Every second call, as a race would.
bool is_unlucky() {
    if (std::remove("luck") == 0) return true;
    std::fclose(std::fopen("luck", "w"));
    return false;
}

int main(int argc, char** argv) {
    const std::string how = argc > 1 ? argv[1] : "";
    if (how == "null") return backend::read(nullptr);
    if (how == "illegal") backend::newer_instruction();
    if (how == "free") backend::release(static_cast<char*>(std::calloc(64, 1)) + 16);
    if (how == "throw") backend::refuse();
    if (how == "assert") assert(argc == 99);
    if (how == "recurse") return recurse(0);
    if (how == "exit") return std::puts("wrong answer"), 3;
    if (how == "hang") pause();
    if (how == "surroundings") describe_surroundings();
    if (how == "variable") return !std::getenv(argv[2]);
    if (how == "arguments") return argc != 4 || argv[2] != std::string("a;b c");
    if (how == "pointer") reinterpret_cast<void (*)()>(argc - 2L)();
    if (how == "handled" || how == "reraised") {
        std::signal(SIGSEGV, how == "handled" ? +[](int) { _exit(7); } : raise_again);
        return backend::read(nullptr);
    }
    if (how == "thread") std::thread(backend::read, nullptr).join();
    if (how == "threads") {
        std::vector<std::thread> threads;
        for (int count = 0; count < 4; count++) threads.emplace_back(backend::read, nullptr);
        for (auto& thread : threads) thread.join();
    }
    if (how == "race") {
        const char* threads = argc > 2 ? argv[2] : std::getenv("OMP_NUM_THREADS");
        if (threads && std::atoi(threads) > 1 && is_unlucky()) return backend::read(nullptr);
    }
}
