format: 1
description: Debian 11 (bullseye), 32-bit
glibc: 2.31
glibcxx: 3.4.28
cxxabi: 1.3.12
python: 3.9.2
userland: arm
time_bits: 32
