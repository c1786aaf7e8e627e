// Everything here is allocated in the library and released by its caller.
#include <list>
#include <map>
#include <stdexcept>
#include <string>

struct alignas(256) Tile {
    float values[64];
};

struct Record {
    std::string name;
    std::list<int> order;
    std::map<std::string, std::string> labels;
};

struct Failure : std::runtime_error {
    using runtime_error::runtime_error;
};

void *make_block(const std::string &form);
Record make_record(const std::string &name);
void fail(const std::string &message);
