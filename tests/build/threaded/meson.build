project('threaded', 'cpp')

sum = static_library('sum', 'sum.cpp')
executable('threaded', 'main.cpp', link_with: sum, dependencies: dependency('threads'), install: true)
