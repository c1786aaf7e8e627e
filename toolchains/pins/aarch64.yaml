# conda-forge packages for aarch64 hosts. Written by scripts/pin_tools.py.
format: 1
tools:
  gcc-15-aarch64:
    version: 15.2.0
    packages:
      linux-aarch64/_openmp_mutex-4.5-20_gnu.conda: a2527b1d81792a0ccd2c05850960df119c2b6d8f5fdec97f2db7d25dc23b1068
      linux-aarch64/binutils_impl_linux-aarch64-2.46.1-default_h5f4c503_103.conda: 1827893f9d6aa13794196b1820b8003bfff0105774a323a61026a16cec6dc66d
      linux-aarch64/gcc_impl_linux-aarch64-15.2.0-hcedddb3_18.conda: 12919d985a6c6787872699c7a3c295dad07f4084f2d850e9c7fe592ee0a6806b
      linux-aarch64/gxx_impl_linux-aarch64-15.2.0-h03e2352_18.conda: 1f3a0ce17bd6f9549fbbb154f18b06af705d5cb6acc876b21cd9a538e501ff82
      linux-aarch64/ld_impl_linux-aarch64-2.46.1-default_h1979696_103.conda: 516808982ad26ebdc4a9d8f71ee86ea55d0bc95382b7bca80620e0ac220971f3
      linux-aarch64/libgcc-16.2.0-h205dda4_7.conda: eae7a3449d5a3b5351c5427137c076cc3fc826645c7bfc42dc10772b783826f1
      noarch/libgcc-devel_linux-aarch64-15.2.0-h55c397f_118.conda: 661e29553769ceb5874eb1ed6c00263fcd36fac9f5fe0fee65d5e5cac3187ff3
      linux-aarch64/libgomp-16.2.0-h8acb6b2_7.conda: 4406fd67c5beeb99b9372f9bf07aa3e40ca141e337eceebac3ff64aa72799494
      linux-aarch64/libsanitizer-15.2.0-he19c465_18.conda: 10c42c4e12972088cf0d5f57393f83e6727ad31bdb38ae46935641861f394698
      linux-aarch64/libstdcxx-16.2.0-hef695bb_7.conda: b241a3acfa9cdb1359112864a1241225533c92642de3000d52ae65ef5d3a9786
      noarch/libstdcxx-devel_linux-aarch64-15.2.0-ha7b1723_118.conda: 52afca5e24e0bbc840cf9c28b440dea2cebc4500e97084a38cdd27fdc8a3e57c
      linux-aarch64/libzlib-1.3.2-hdc9db2a_3.conda: 76efa6cc9d7e6f5ee3bbca0939f64054af2bdfb3c3632531f8e633cf6c2ea41e
      linux-aarch64/zstd-1.5.7-h9d15635_7.conda: 427fd14bcb3b8659796fecc682716617409350fb5a98e5b7b47558a10d1a2fc7
  make:
    version: 4.4.1
    packages:
      linux-aarch64/_openmp_mutex-4.5-20_gnu.conda: a2527b1d81792a0ccd2c05850960df119c2b6d8f5fdec97f2db7d25dc23b1068
      linux-aarch64/libgcc-16.2.0-h205dda4_7.conda: eae7a3449d5a3b5351c5427137c076cc3fc826645c7bfc42dc10772b783826f1
      linux-aarch64/libgomp-16.2.0-h8acb6b2_7.conda: 4406fd67c5beeb99b9372f9bf07aa3e40ca141e337eceebac3ff64aa72799494
      linux-aarch64/make-4.4.1-hfbd14cd_4.conda: d2accef9d131077ad74894e05e533038e843739bd8bc3cb97a209d9f49bd176c
  sysroot-2.17-aarch64:
    version: '2.17'
    packages:
      noarch/kernel-headers_linux-aarch64-4.18.0-h05a177a_18.conda: 99731884b26d5801c931f6ed4e1d40f0d1b2efc60ab2d1d49e9b3a6508a390df
      noarch/sysroot_linux-aarch64-2.17-h68829e0_18.conda: 1e478bfd87c296829e62f0cae37e591568c2dcfc90ee6228c285bb1c7130b915
  sysroot-2.17-x86_64:
    version: '2.17'
    packages:
      noarch/kernel-headers_linux-64-4.18.0-he073ed8_9.conda: 41557eeadf641de6aeae49486cef30d02a6912d8da98585d687894afd65b356a
      noarch/sysroot_linux-64-2.17-h0157908_18.conda: 69ab5804bdd2e8e493d5709eebff382a72fab3e9af6adf93a237ccf8f7dbd624
  sysroot-2.28-aarch64:
    version: '2.28'
    packages:
      noarch/kernel-headers_linux-aarch64-4.18.0-h05a177a_18.conda: 99731884b26d5801c931f6ed4e1d40f0d1b2efc60ab2d1d49e9b3a6508a390df
      noarch/sysroot_linux-aarch64-2.28-h585391f_9.conda: 1bd2db6b2e451247bab103e4a0128cf6c7595dd72cb26d70f7fadd9edd1d1bc3
  sysroot-2.28-x86_64:
    version: '2.28'
    packages:
      noarch/kernel-headers_linux-64-4.18.0-he073ed8_9.conda: 41557eeadf641de6aeae49486cef30d02a6912d8da98585d687894afd65b356a
      noarch/sysroot_linux-64-2.28-h4ee821c_9.conda: c47299fe37aebb0fcf674b3be588e67e4afb86225be4b0d452c7eb75c086b851
  sysroot-2.34-aarch64:
    version: '2.34'
    packages:
      noarch/kernel-headers_linux-aarch64-4.18.0-h05a177a_18.conda: 99731884b26d5801c931f6ed4e1d40f0d1b2efc60ab2d1d49e9b3a6508a390df
      noarch/sysroot_linux-aarch64-2.34-h96c1060_3.conda: 5a7bd6d0e34aa517aef68f902659f65090c7a022cb194114cca858efa6faacd0
  sysroot-2.34-x86_64:
    version: '2.34'
    packages:
      noarch/kernel-headers_linux-64-4.18.0-he073ed8_9.conda: 41557eeadf641de6aeae49486cef30d02a6912d8da98585d687894afd65b356a
      noarch/sysroot_linux-64-2.34-h087de78_3.conda: 08c50c314b331730eeb8f87c39a45e5426a5463e078392ab283e2552d753443e
  sysroot-2.39-aarch64:
    version: '2.39'
    packages:
      noarch/kernel-headers_linux-aarch64-4.18.0-h05a177a_18.conda: 99731884b26d5801c931f6ed4e1d40f0d1b2efc60ab2d1d49e9b3a6508a390df
      noarch/sysroot_linux-aarch64-2.39-h934ec21_6.conda: bf817fbdb9953dda8f4b0d3c5bdf23a072c6baf6d39cb80e067f274a9d6feaf2
  sysroot-2.39-x86_64:
    version: '2.39'
    packages:
      noarch/kernel-headers_linux-64-4.18.0-he073ed8_9.conda: 41557eeadf641de6aeae49486cef30d02a6912d8da98585d687894afd65b356a
      noarch/sysroot_linux-64-2.39-hc4b9eeb_6.conda: 7d235e4337f122f3439d0196e1c1c6e715a5b88fcbf24f944510186c84168e45
