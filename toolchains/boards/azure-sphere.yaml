format: 1
description: Azure Sphere MT3620
arch: arm
core: cortex-a7
cores: 1
features: [half, thumb, fastmult, vfp, edsp, neon, vfpv3, tls, vfpv4, idiva, idivt, vfpd32]
page_size: 4096
qemu_cpu: cortex-a7
system: azure-sphere-os
unconfirmed: [features, page_size]
notes: An application gets 256 KiB of RAM and 1 MiB of flash, which crossarm does not check.
