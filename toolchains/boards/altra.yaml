format: 1
description: Ampere Altra
arch: aarch64
core: neoverse-n1
features: [fp, asimd, evtstrm, aes, pmull, sha1, sha2, crc32, atomics, fphp, asimdhp, cpuid,
  asimdrdm, lrcpc, dcpop, asimddp, ssbs]
page_size: 4096
qemu_cpu: neoverse-n1
system: ubuntu22.04
