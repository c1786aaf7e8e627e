format: 1
description: Any x86-64 CPU with SSE4.2
arch: x86_64
features: [fpu, cx8, cmov, mmx, fxsr, sse, sse2, cx16, lahf_lm, popcnt, pni, sse4_1, sse4_2,
  ssse3]
page_size: 4096
qemu_cpu: Nehalem
system: debian12
