format: 1
description: Debian 13 (trixie), 32-bit
glibc: 2.41
glibcxx: 3.4.33
cxxabi: 1.3.15
python: 3.13.5
userland: arm
time_bits: 64
