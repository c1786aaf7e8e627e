# The least that a 32-bit target can have, as a Tegra 2 does.
extends: beaglebone-black
core: cortex-a9
qemu_cpu: cortex-a9
remove_features: [neon, vfpd32]
