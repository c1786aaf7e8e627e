cmake_minimum_required(VERSION 3.21)
project(boundary CXX)

string(TOUPPER ${KIND} kind)
add_library(maker ${kind} maker.cpp)
add_executable(boundary main.cpp)
target_link_libraries(boundary maker ${LINK})
