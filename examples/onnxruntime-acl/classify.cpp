// Names what a picture shows, with ResNet-18.
#include <algorithm>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <string>

#include "session.h"

namespace {

constexpr int kSide = 224;
constexpr float kMean[] = {0.485f, 0.456f, 0.406f};
constexpr float kDeviation[] = {0.229f, 0.224f, 0.225f};

// A binary PPM as three normalised planes.
std::vector<float> read_picture(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::string magic;
    int width = 0, height = 0, brightest = 0;
    file >> magic >> width >> height >> brightest;
    file.get();
    std::vector<float> planes(3 * kSide * kSide);
    for (int pixel = 0; pixel < kSide * kSide; ++pixel)
        for (int colour = 0; colour < 3; ++colour)
            planes[colour * kSide * kSide + pixel] =
                (file.get() / 255.0f - kMean[colour]) / kDeviation[colour];
    if (!file || magic != "P6" || width != kSide || height != kSide || brightest != 255)
        throw std::runtime_error(path + " is not a 224 by 224 PPM picture: prepare.py makes one");
    return planes;
}

std::vector<std::string> read_lines(const char* path) {
    std::ifstream file(path);
    std::vector<std::string> lines;
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    return lines;
}

}  // namespace

// Prints every class with its number and logit, the likeliest first.
int main(int argc, char** argv) try {
    if (argc != 4) throw std::runtime_error("usage: classify MODEL LABELS PICTURE");
    const auto logits = infer(argv[1], read_picture(argv[3]), {1, 3, kSide, kSide});
    const auto labels = read_lines(argv[2]);
    if (labels.size() != logits.size()) throw std::runtime_error("the labels do not fit the model");

    std::vector<size_t> classes(logits.size());
    std::iota(classes.begin(), classes.end(), 0);
    std::sort(classes.begin(), classes.end(), [&](auto a, auto b) { return logits[a] > logits[b]; });
    for (size_t each : classes)
        std::cout << each << '\t' << std::fixed << std::setprecision(6) << logits[each] << '\t'
                  << labels[each] << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
