// The smallest model that crosses into the Arm Compute Library.
#include <iostream>

#include "session.h"

int main(int argc, char** argv) try {
    if (argc != 2) throw std::runtime_error("usage: relu MODEL");
    const char* separator = "";
    for (float value : infer(argv[1], {-2, -1, 1, 2}, {1, 4})) {
        std::cout << separator << value;
        separator = " ";
    }
    std::cout << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
