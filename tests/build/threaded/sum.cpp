#include "sum.h"

void Total::add_squares(int first, int step) {
    for (long long n = first; n < 1000; n += step) {
        std::lock_guard<std::mutex> lock(mutex);
        sum += n * n;
        parts += n == first;
    }
}

std::string Total::text() const { return std::to_string(sum) + " in " + std::to_string(parts); }
