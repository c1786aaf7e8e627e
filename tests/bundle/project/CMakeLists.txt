# Has each way in which the build machine commonly gets into a binary.
cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES C ASM)
find_package(high REQUIRED)

configure_file(src/generated.c.in generated.c)
add_library(own SHARED ${CMAKE_BINARY_DIR}/generated.c src/data.S)
add_library(archive STATIC src/data.S)
add_executable(app src/main.c)
target_compile_options(app PRIVATE -I${CMAKE_SOURCE_DIR}/src/../include)
target_link_libraries(app PRIVATE own high::high)
install(TARGETS app own archive)
