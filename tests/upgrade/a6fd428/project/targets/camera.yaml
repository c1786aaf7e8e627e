format: 1
description: A board with cortex-a72 cores
arch: aarch64
core: cortex-a72
cores: 1
features: [asimd, cpuid, crc32, evtstrm, fp]
page_size: 65536
caches:
  l1d: {size: 32K, source: table for cortex-a72}
  l2: {size: 1M, source: table for cortex-a72}
system:
  name: linux
  description: Linux
  libc: glibc
  glibc: '2.28'
  glibcxx: none
  unconfirmed: [glibc, glibcxx]
unconfirmed: [page_size]
