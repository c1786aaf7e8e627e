#pragma once

#include <string>
#include <utility>

namespace kernels {

enum class ErrorCode { Ok, InvalidArgument, NotReady, OutOfMemory };

// The outcome of a call: true on success. It holds a std::string, so the library and its callers
// must agree on the string ABI, though no symbol name says so.
class [[nodiscard]] Status {
public:
    Status() = default;
    Status(ErrorCode code, std::string description)
        : code_(code), description_(std::move(description)) {}

    explicit operator bool() const { return code_ == ErrorCode::Ok; }
    ErrorCode error_code() const { return code_; }
    const std::string& error_description() const { return description_; }

private:
    ErrorCode code_ = ErrorCode::Ok;
    std::string description_;
};

}  // namespace kernels
