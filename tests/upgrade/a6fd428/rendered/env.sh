# Shell environment for rpi4/debian12, rendered by crossarm. Use it with: . ./env.sh
export PATH=/home/dev/app/toolchain/bin:"$PATH"
export CC=/home/dev/app/toolchain/bin/aarch64-linux-gnu-gcc
export CXX=/home/dev/app/toolchain/bin/aarch64-linux-gnu-g++
export AR=/home/dev/app/toolchain/bin/aarch64-linux-gnu-gcc-ar
export RANLIB=/home/dev/app/toolchain/bin/aarch64-linux-gnu-gcc-ranlib
export NM=/home/dev/app/toolchain/bin/aarch64-linux-gnu-gcc-nm
export AS=/home/dev/app/toolchain/bin/aarch64-linux-gnu-as
export LD=/home/dev/app/toolchain/bin/aarch64-linux-gnu-ld
export OBJCOPY=/home/dev/app/toolchain/bin/aarch64-linux-gnu-objcopy
export OBJDUMP=/home/dev/app/toolchain/bin/aarch64-linux-gnu-objdump
export READELF=/home/dev/app/toolchain/bin/aarch64-linux-gnu-readelf
export STRIP=/home/dev/app/toolchain/bin/aarch64-linux-gnu-strip
export CMAKE_TOOLCHAIN_FILE=/home/dev/app/toolchain/toolchain.cmake
export PKG_CONFIG_LIBDIR=/home/dev/.cache/crossarm/v1/tools/sysroot-2.28-aarch64-cf72c486254b1028/aarch64-conda-linux-gnu/sysroot/usr/lib/pkgconfig
export CROSSARM_RUN=/home/dev/app/toolchain/bin/crossarm-run
export PKG_CONFIG=/home/dev/app/toolchain/bin/aarch64-linux-gnu-pkg-config
export CROSS_COMPILE=aarch64-linux-gnu-
unset CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH PKG_CONFIG_PATH PKG_CONFIG_SYSROOT_DIR

# CC and CXX add these by themselves.
export CROSSARM_COMPILE_FLAGS='--sysroot=/home/dev/.cache/crossarm/v1/tools/sysroot-2.28-aarch64-cf72c486254b1028/aarch64-conda-linux-gnu/sysroot -D_GLIBCXX_USE_CXX11_ABI=1 -march=armv8-a+crc -mtune=cortex-a72'
export CROSSARM_LINK_FLAGS='-specs=/home/dev/.cache/crossarm/v1/tools/gcc-14-aarch64-cff752274809b552-support/link.specs -Wl,-rpath-link,/home/dev/.cache/crossarm/v1/tools/gcc-14-aarch64-cff752274809b552-support/runtime -Wl,-z,max-page-size=65536 -Wl,--build-id -Wl,--disable-new-dtags'
