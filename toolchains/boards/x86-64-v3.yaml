format: 1
description: Any x86-64 CPU with AVX2
arch: x86_64
features: [fpu, cx8, cmov, mmx, fxsr, sse, sse2, cx16, lahf_lm, popcnt, pni, sse4_1, sse4_2,
  ssse3, avx, avx2, bmi1, bmi2, f16c, fma, abm, movbe, xsave]
page_size: 4096
qemu_cpu: Haswell,check=off
system: debian12
