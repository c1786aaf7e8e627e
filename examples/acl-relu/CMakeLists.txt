cmake_minimum_required(VERSION 3.21)
project(acl-relu LANGUAGES CXX)

find_package(acl REQUIRED)

add_executable(acl-relu main.cpp)
target_compile_features(acl-relu PRIVATE cxx_std_17)
target_link_libraries(acl-relu PRIVATE acl::acl)
install(TARGETS acl-relu)

enable_testing()
add_test(NAME acl-relu COMMAND acl-relu)
