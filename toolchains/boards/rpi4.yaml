format: 1
description: Raspberry Pi 4
arch: aarch64
core: cortex-a72
cores: 4
features: [fp, asimd, evtstrm, crc32, cpuid]
page_size: 4096
qemu_cpu: cortex-a72
system: debian12
