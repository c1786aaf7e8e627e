// Runs a model on 4 threads, in `fp32` or at ncnn's `default` precision.
#include <cpu.h>
#include <ncnn/net.h>

#include <string>

#include "blobs.h"

int main(int, char** argv) {
    const auto layers = receive<char>();
    const auto weights = receive<unsigned char>();
    auto image = receive<float>();
    const int side = std::atoi(argv[2]), channels = std::atoi(argv[3]);

    ncnn::Net net;
    net.opt.num_threads = 4;
    if (argv[1] == std::string("fp32")) {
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
}
