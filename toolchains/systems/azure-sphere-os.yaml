format: 1
description: Azure Sphere OS
libc: musl
userland: arm
