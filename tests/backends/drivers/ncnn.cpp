// Runs a model on 4 threads, in `fp32` or at ncnn's `default` precision. It answers with the result,
// and with how many threads ncnn started. `one-core` is `fp32` on a board with one core.
#include <cpu.h>
#include <ncnn/net.h>
#include <sys/resource.h>

#include <fstream>
#include <string>

#include "blobs.h"

// ncnn assumes one core when it cannot open /proc/cpuinfo.
static void show_one_core() {
    rlimit usual;
    CHECK(getrlimit(RLIMIT_NOFILE, &usual) == 0);
    const rlimit none = {0, usual.rlim_max};
    CHECK(setrlimit(RLIMIT_NOFILE, &none) == 0);
    CHECK(ncnn::get_cpu_count() == 1);
    CHECK(setrlimit(RLIMIT_NOFILE, &usual) == 0);
}

static std::int32_t thread_count() {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "Threads:") continue;
    std::int32_t count = 0;
    CHECK(status >> count);
    return count;
}

int main(int, char** argv) {
    const auto layers = receive<char>();
    const auto weights = receive<unsigned char>();
    auto image = receive<float>();
    const int side = std::atoi(argv[2]), channels = std::atoi(argv[3]);

    if (argv[1] == std::string("one-core")) show_one_core();
    const std::int32_t threads_before = thread_count();  // QEMU has its own

    ncnn::Net net;
    net.opt.num_threads = 4;
    if (argv[1] != std::string("default")) {
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = false;
    }
    CHECK(net.load_param_mem(std::string(layers.begin(), layers.end()).c_str()) == 0);
    CHECK(std::size_t(net.load_model(weights.data())) == weights.size());

    ncnn::Extractor extractor = net.create_extractor();
    ncnn::Mat result;
    const ncnn::Mat flat(image.size(), image.data());
    CHECK(extractor.input("image", flat.reshape(side, side, channels).clone()) == 0);
    CHECK(extractor.extract("probabilities", result) == 0);
    send(static_cast<const float*>(result), result.w);
    const std::int32_t started = thread_count() - threads_before;
    send(&started, 1);
}
