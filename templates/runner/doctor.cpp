// Uses what a toolchain most often gets wrong: the C++ library, threads and exceptions.
#include <future>
#include <iostream>
#include <stdexcept>
#include <string>

int main(int argc, char** argv) {
    try {
        std::async(std::launch::async, [&] { throw std::runtime_error(argv[argc - 1]); }).get();
    } catch (const std::exception& caught) {
        std::cout << std::string("caught ") + caught.what() << '\n';
    }
}
