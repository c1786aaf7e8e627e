format: 1
description: Ubuntu 18.04
glibc: 2.27
glibcxx: 3.4.25
cxxabi: 1.3.11
python: 3.6.9
