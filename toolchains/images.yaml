# The images that crossarm's own are built on, unless the manifest names others.
format: 1
base: docker.io/library/python:3.13-slim-bookworm

# A runtime image's base is ARCHITECTURE/SYSTEM. An engine keeps one platform under each name, so
# the names for all platforms, such as debian:12, would displace the user's own images.
architectures:
  aarch64: docker.io/arm64v8
  arm: docker.io/arm32v7
  x86_64: docker.io/amd64
python: "python:{series}-slim-{release}"  # for a Python application on Debian
systems:
  amazonlinux2023: amazonlinux:2023
  debian11: debian:11-slim
  debian12: debian:12-slim
  debian13: debian:13-slim
  jetpack6: ubuntu:22.04
  jetpack7: ubuntu:24.04
  rhel8: almalinux:8-minimal
  rhel9: almalinux:9-minimal
  rhel10: almalinux:10-minimal
  ubuntu18.04: ubuntu:18.04
  ubuntu20.04: ubuntu:20.04
  ubuntu22.04: ubuntu:22.04
  ubuntu24.04: ubuntu:24.04
  ubuntu26.04: ubuntu:26.04
