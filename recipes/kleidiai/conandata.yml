sources:
  # Debian's build: an archive of C and assembly, so no C++ ABI bears on it.
  "1.32.0":
    debian: pool/main/k/kleidiai/libkleidiai-dev_1.32.0+ds-1_arm64.deb
    sha256: bb2373042f7e284fb918c4c0ca351622764c720faf4409a9b8399cb46eb09724
    sha1: 2f6776cf3db4a8db93b3663a9f93b640f5fdc150
    folder: usr

crossarm:
  description: Arm's matrix kernels, as Debian compiled them
  versions: ["1.32.0"]
  cpu: baseline  # its users pick a kernel at run time
  architectures: [aarch64]
  libraries: [kleidiai]
