cmake_minimum_required(VERSION 3.21)
project(threaded CXX)

find_package(Threads REQUIRED)
add_library(sum STATIC sum.cpp)
add_executable(threaded main.cpp)
target_link_libraries(threaded sum Threads::Threads)
