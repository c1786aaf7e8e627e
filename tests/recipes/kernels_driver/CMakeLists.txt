cmake_minimum_required(VERSION 3.21)
project(driver LANGUAGES CXX)

find_package(kernels REQUIRED)

add_executable(driver driver.cpp)
target_compile_features(driver PRIVATE cxx_std_17)
target_link_libraries(driver PRIVATE kernels::kernels ${CMAKE_DL_LIBS})
install(TARGETS driver)
