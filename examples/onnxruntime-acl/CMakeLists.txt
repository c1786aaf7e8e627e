cmake_minimum_required(VERSION 3.21)
project(onnxruntime-acl LANGUAGES CXX)

find_package(onnxruntime REQUIRED)

foreach(program IN ITEMS classify relu)
  add_executable(${program} ${program}.cpp)
  target_compile_features(${program} PRIVATE cxx_std_17)
  target_link_libraries(${program} PRIVATE onnxruntime::onnxruntime)
  install(TARGETS ${program})
endforeach()
