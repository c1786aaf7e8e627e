cmake_minimum_required(VERSION 3.21)
project(infer CXX)
find_package(tvm REQUIRED)
add_executable(infer infer.cpp)
target_link_libraries(infer tvm::tvm)
# As Debian's compilers do unasked. The program calls the runtime's functions only by name.
target_link_options(infer BEFORE PRIVATE -Wl,--as-needed)
