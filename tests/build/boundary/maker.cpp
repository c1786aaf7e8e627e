#include "maker.h"

#include <malloc.h>

#include <cstdlib>
#include <cstring>

void *make_block(const std::string &form) {
    void *block = nullptr;
    if (form == "malloc") return std::malloc(100);
    if (form == "realloc") return std::realloc(std::calloc(1, 10), 5000);
    if (form == "aligned_alloc") return std::aligned_alloc(256, 512);
    if (form == "posix_memalign") return posix_memalign(&block, 256, 100) ? nullptr : block;
    if (form == "memalign") return memalign(256, 100);
    if (form == "strdup") return strdup(form.c_str());
    if (form == "new") return new long;
    if (form == "new[]") return new char[100];
    return new Tile;
}

Record make_record(const std::string &name) {
    return {name + name, {3, 1, 2}, {{"label", name}}};
}

void fail(const std::string &message) { throw Failure(message); }
