format: 1
description: Debian 12 (bookworm), 32-bit
glibc: 2.36
glibcxx: 3.4.30
cxxabi: 1.3.13
python: 3.11.2
userland: arm
time_bits: 32
