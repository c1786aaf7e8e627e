format: 1
description: Yocto 5.0 (scarthgap)
glibc: 2.39
glibcxx: 3.4.32
cxxabi: 1.3.14
python: "3.12"
time_bits: 64
unconfirmed: [glibcxx, cxxabi]
notes: An image may leave libstdc++ out; `crossarm probe` tells.
