format: 1
description: Ubuntu 20.04
glibc: 2.31
glibcxx: 3.4.28
cxxabi: 1.3.12
python: 3.8.10
