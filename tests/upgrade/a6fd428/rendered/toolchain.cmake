# CMake toolchain for rpi4/debian12, rendered by crossarm.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CROSSCOMPILING_EMULATOR [=[/home/dev/app/toolchain/bin/crossarm-run]=])

# The compilers are wrappers that add the flags below, so resetting CMAKE_CXX_FLAGS loses nothing.
set(CMAKE_C_COMPILER [=[/home/dev/app/toolchain/bin/aarch64-linux-gnu-gcc]=])
set(CMAKE_CXX_COMPILER [=[/home/dev/app/toolchain/bin/aarch64-linux-gnu-g++]=])
set(CMAKE_ASM_COMPILER [=[/home/dev/app/toolchain/bin/aarch64-linux-gnu-gcc]=])
set(CMAKE_AR [=[/home/dev/app/toolchain/bin/aarch64-linux-gnu-ar]=] CACHE FILEPATH "")
set(CMAKE_RANLIB [=[/home/dev/app/toolchain/bin/aarch64-linux-gnu-ranlib]=] CACHE FILEPATH "")
set(CMAKE_NM [=[/home/dev/app/toolchain/bin/aarch64-linux-gnu-nm]=] CACHE FILEPATH "")
set(CMAKE_OBJCOPY [=[/home/dev/app/toolchain/bin/aarch64-linux-gnu-objcopy]=] CACHE FILEPATH "")
set(CMAKE_OBJDUMP [=[/home/dev/app/toolchain/bin/aarch64-linux-gnu-objdump]=] CACHE FILEPATH "")
set(CMAKE_READELF [=[/home/dev/app/toolchain/bin/aarch64-linux-gnu-readelf]=] CACHE FILEPATH "")
set(CMAKE_STRIP [=[/home/dev/app/toolchain/bin/aarch64-linux-gnu-strip]=] CACHE FILEPATH "")
set(CROSSARM_COMPILE_FLAGS [=[--sysroot=/home/dev/.cache/crossarm/v1/tools/sysroot-2.28-aarch64-cf72c486254b1028/aarch64-conda-linux-gnu/sysroot -D_GLIBCXX_USE_CXX11_ABI=1 -march=armv8-a+crc -mtune=cortex-a72]=])
set(CROSSARM_LINK_FLAGS [=[-specs=/home/dev/.cache/crossarm/v1/tools/gcc-14-aarch64-cff752274809b552-support/link.specs -Wl,-rpath-link,/home/dev/.cache/crossarm/v1/tools/gcc-14-aarch64-cff752274809b552-support/runtime -Wl,-z,max-page-size=65536 -Wl,--build-id -Wl,--disable-new-dtags]=])

# Libraries and headers come from the sysroot and the dependencies, never from the build machine.
set(CMAKE_SYSROOT [=[/home/dev/.cache/crossarm/v1/tools/sysroot-2.28-aarch64-cf72c486254b1028/aarch64-conda-linux-gnu/sysroot]=])
# What a project carries or builds for itself is no host file.
list(APPEND CMAKE_FIND_ROOT_PATH "${CMAKE_SOURCE_DIR}" "${CMAKE_BINARY_DIR}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} [=[/home/dev/.cache/crossarm/v1/tools/sysroot-2.28-aarch64-cf72c486254b1028/aarch64-conda-linux-gnu/sysroot/usr/lib/pkgconfig]=])
set(ENV{PKG_CONFIG_PATH} "")

# Any of these libraries may end up in a shared one.
if(NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()
