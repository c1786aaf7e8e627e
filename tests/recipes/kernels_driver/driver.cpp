// Runs requests from stdin through the kernels library, for test_kernels.py.
//
// A request is an operation's name and a newline, then 64-bit words: a count and the parameters,
// then a count and the tensors. A tensor is its type, its rank, its extents, a byte count and the
// bytes. The last tensor is the output. A reply is a line "ok" and the output's bytes, or a line
// "error: ...". Before any reply comes a line that describes the machine.
#include <dlfcn.h>
#include <kernels/kernels.h>
#include <sched.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string>
#include <vector>

using namespace kernels;

// Takes the C library's place, so that a test can choose what the system says of its cache.
extern "C" long sysconf(int name) noexcept {
    const char* reported = std::getenv("DRIVER_L2_BYTES");
    if (reported && name == _SC_LEVEL2_CACHE_SIZE) return std::atol(reported);
    return reinterpret_cast<long (*)(int)>(dlsym(RTLD_NEXT, "sysconf"))(name);
}

namespace {

void keep_to_one_cpu() {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0) std::exit(2);
}

std::size_t read_word() {
    std::uint64_t word;
    if (std::fread(&word, sizeof word, 1, stdin) != 1) std::exit(2);
    return word;
}

std::vector<std::size_t> read_words() {
    std::vector<std::size_t> words(read_word());
    for (std::size_t& word : words) word = read_word();
    return words;
}

// Runs twice, as the second run would show state left over from the first.
template <typename Function, typename... Arguments> Status compute(Arguments&&... arguments) {
    Function function;
    if (Status status = function.configure(arguments...); !status) return status;
    if (Status status = function.run(); !status) return status;
    return function.run();
}

Status execute(const std::string& name, const std::vector<std::size_t>& p, std::deque<Tensor>& t) {
    if (name == "relu") return compute<Relu>(t[0], t[1]);
    if (name == "softmax") return compute<Softmax>(t[0], t[1]);
    if (name == "gemm") return compute<Gemm>(t[0], t[1], t[2]);
    if (name == "allocate") return t[0].allocate();
    if (name == "unconfigured") return Gemm().run();
    const PadStride step{p.at(0), p.at(1), p.at(2), p.at(3)};
    if (name == "convolution") {
        return compute<Convolution>(t[0], t[1], t.size() == 4 ? &t[2] : nullptr, t.back(), step);
    }
    const PoolingType type = name == "max_pool" ? PoolingType::Max : PoolingType::Average;
    return compute<Pooling>(t[0], t[1], PoolingInfo{type, p.at(4), p.at(5), step});
}

void answer(const std::string& name) {
    const std::vector<std::size_t> parameters = read_words();
    std::deque<Tensor> tensors;
    std::deque<std::vector<char>> buffers;
    Status status;
    for (std::size_t count = read_word(); count > 0; --count) {
        const auto type = static_cast<DataType>(read_word());
        Tensor& tensor = tensors.emplace_back(read_words(), type);
        std::vector<char>& bytes = buffers.emplace_back(read_word());
        if (bytes.empty()) continue;
        if (std::fread(bytes.data(), bytes.size(), 1, stdin) != 1) std::exit(2);
        if (status) status = tensor.import_memory(bytes.data(), bytes.size());
    }
    if (status) status = execute(name, parameters, tensors);
    if (status) {
        std::puts("ok");
        std::fwrite(tensors.back().data<char>(), 1, tensors.back().info().bytes(), stdout);
    } else {
        std::printf("error: %s\n", status.error_description().c_str());
    }
}

}  // namespace

int main() {
    if (std::getenv("DRIVER_ONE_CPU")) keep_to_one_cpu();
    if (const char* count = std::getenv("DRIVER_SET_THREADS")) set_num_threads(std::atoi(count));
    const KernelNames picked = selected_kernels();
    std::printf("relu=%s f32=%s s8=%s cpus=%u threads=%u l2=%zu\n", picked.relu, picked.gemm_f32,
                picked.gemm_s8, usable_cpus(), num_threads(), l2_cache_bytes());
    char name[32];
    while (std::scanf("%31s", name) == 1 && std::getchar() == '\n') answer(name);
}
