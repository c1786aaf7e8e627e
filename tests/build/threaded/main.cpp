#include <cstdlib>
#include <iostream>
#include <thread>
#include <vector>

#include "sum.h"

int main(int, char **argv) {
    const int count = std::atoi(argv[1]);
    Total total;
    std::vector<std::thread> threads;
    for (int i = 0; i < count; ++i) threads.emplace_back([&, i] { total.add_squares(i, count); });
    for (auto &thread : threads) thread.join();
#if defined(NDEBUG) && defined(__OPTIMIZE__)
    std::cout << "release ";
#endif
    std::cout << total.text() << "\n";
}
