#pragma once
#include <mutex>
#include <string>

class Total {
public:
    void add_squares(int first, int step);
    std::string text() const;

private:
    std::mutex mutex;
    long long sum = 0;
    int parts = 0;
};
