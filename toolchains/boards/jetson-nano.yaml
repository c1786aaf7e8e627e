format: 1
description: NVIDIA Jetson Nano
arch: aarch64
core: cortex-a57
cores: 4
features: [fp, asimd, evtstrm, aes, pmull, sha1, sha2, crc32]
page_size: 4096
qemu_cpu: cortex-a57
system: ubuntu18.04
unconfirmed: [page_size]
