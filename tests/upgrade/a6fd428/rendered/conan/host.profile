# Conan profile for rpi4/debian12, rendered by crossarm. The compilers are wrappers that add
# the contract's flags.
[settings]
os=Linux
arch=armv8
compiler=gcc
compiler.version=14
compiler.libcxx=libstdc++11
compiler.cppstd=gnu17
build_type=Release

[conf]
# The three parts of the contract. A recipe drops from its package id those that can't affect it.
tools.info.package_id:confs=["user.crossarm:abi", "user.crossarm:cpu", "user.crossarm:process"]
user.crossarm:abi=id-4a83e1f25f918a30
user.crossarm:cpu=armv8-a+crc/cortex-a72
user.crossarm:process=system/4096/auto
user.crossarm:page_size=4096
user.crossarm:baseline_toolchain=/home/dev/app/toolchain/conan/host-baseline
user.crossarm:compile_flags=['--sysroot=/home/dev/.cache/crossarm/v1/tools/sysroot-2.28-aarch64-cf72c486254b1028/aarch64-conda-linux-gnu/sysroot', '-D_GLIBCXX_USE_CXX11_ABI=1', '-march=armv8-a+crc', '-mtune=cortex-a72']
user.crossarm:link_flags=['-specs=/home/dev/.cache/crossarm/v1/tools/gcc-14-aarch64-cff752274809b552-support/link.specs', '-Wl,-rpath-link,/home/dev/.cache/crossarm/v1/tools/gcc-14-aarch64-cff752274809b552-support/runtime', '-Wl,-z,max-page-size=65536', '-Wl,--build-id', '-Wl,--disable-new-dtags']
tools.build:compiler_executables={'c': '/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-gcc', 'cpp': '/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-g++', 'asm': '/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-gcc'}
tools.build.cross_building:cross_build=True
tools.cmake.cmaketoolchain:user_toolchain=['/home/dev/app/toolchain/conan/host-exact/toolchain.cmake']
tools.gnu:host_triplet=aarch64-linux-gnu

[buildenv]
PATH=+(path)/home/dev/app/toolchain/conan/host-exact/bin
SOURCE_DATE_EPOCH=315532800
CC=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-gcc
CXX=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-g++
AR=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-gcc-ar
RANLIB=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-gcc-ranlib
NM=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-gcc-nm
AS=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-as
LD=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-ld
OBJCOPY=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-objcopy
OBJDUMP=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-objdump
READELF=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-readelf
STRIP=/home/dev/app/toolchain/conan/host-exact/bin/aarch64-linux-gnu-strip
