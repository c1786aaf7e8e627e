# The Python package ziglang, with the SHA-256 of its wheel for each build machine.
format: 1
version: 0.17.1
wheels:
  aarch64: b7c5f02fccd40f89b999ee16a1f5ddced56e6182370f8affe494bcf8a28cf07e
  x86_64: ea6cc5d87b033cf0aedfbc8f9549a908cae6c50ac31f1698188fa48a74524b54
# It can link against any glibc. Each one that is used costs a minute, so few are offered.
glibcs: ["2.17", "2.28", "2.31", "2.34", "2.36", "2.39", "2.41"]
