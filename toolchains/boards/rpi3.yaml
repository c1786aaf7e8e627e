format: 1
description: Raspberry Pi 3
arch: aarch64
core: cortex-a53
features: [fp, asimd, evtstrm, crc32, cpuid]
page_size: 4096
qemu_cpu: cortex-a53
system: debian12
