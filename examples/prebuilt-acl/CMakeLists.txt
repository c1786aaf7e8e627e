cmake_minimum_required(VERSION 3.21)
project(prebuilt-acl LANGUAGES CXX)

find_package(acl REQUIRED)

add_executable(prebuilt-acl main.cpp)
target_compile_features(prebuilt-acl PRIVATE cxx_std_17)
target_link_libraries(prebuilt-acl PRIVATE acl::acl)
install(TARGETS prebuilt-acl)

enable_testing()
add_test(NAME prebuilt-acl COMMAND prebuilt-acl)
