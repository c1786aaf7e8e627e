cmake_minimum_required(VERSION 3.21)
project(acl-convnet LANGUAGES CXX)

find_package(acl REQUIRED)

add_executable(acl-convnet main.cpp)
target_compile_features(acl-convnet PRIVATE cxx_std_17)
target_link_libraries(acl-convnet PRIVATE acl::acl)
install(TARGETS acl-convnet)

enable_testing()
add_test(NAME acl-convnet COMMAND acl-convnet)
