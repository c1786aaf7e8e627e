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
  python-3.10:
    version: 3.10.20
    packages:
      linux-aarch64/bzip2-1.0.8-h4777abc_10.conda: 24eacc8a20fd7c4616566178562bef7f9344eb4a8700cfc3180fa75a6ff9d39f
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-aarch64/libexpat-2.8.5-h4154aff_0.conda: d155b9ee74abac0865095a66ebb008be967937a6deea6e7666ba01ead4a155fc
      linux-aarch64/libffi-3.7.0-hdaad0be_1.conda: b1879d78b622c5f4817fd6d77fe7ae3ab7b501542e3c2f4ac77198c54c62c189
      linux-aarch64/libgcc-16.2.0-h205dda4_7.conda: eae7a3449d5a3b5351c5427137c076cc3fc826645c7bfc42dc10772b783826f1
      linux-aarch64/libgcc-ng-16.2.0-he9431aa_7.conda: d7502682cfce6f51aabd40bba63cd6b46db3d3e4b67abdb00f54ae72332523db
      linux-aarch64/liblzma-5.8.3-he30d5cf_1.conda: f760669fd1cea27f689f411c0d5488e26ce50e382c9b63e4ad348f959850124a
      linux-aarch64/libnsl-2.0.1-h86ecc28_1.conda: c0dc4d84198e3eef1f37321299e48e2754ca83fd12e6284754e3cb231357c3a5
      linux-aarch64/libsqlite-3.52.0-h022381a_0.conda: 69d3c370a6e21a362765988f9693efdfa7864498120a223b1f91101f4fb2628a
      linux-aarch64/libuuid-2.42.4-hd6fdeab_0.conda: 4d94770cc7c47eb4a0d7b92f16d7a450506d1a82406d63c987d6208ab2fb8a16
      linux-aarch64/libxcrypt-4.4.36-h31becfc_1.conda: 6b46c397644091b8a26a3048636d10b989b1bf266d4be5e9474bf763f828f41f
      linux-aarch64/libzlib-1.3.2-hdc9db2a_3.conda: 76efa6cc9d7e6f5ee3bbca0939f64054af2bdfb3c3632531f8e633cf6c2ea41e
      linux-aarch64/ncurses-6.6-h2b6f883_1.conda: d69a04914139627f0a6bfd19412d6c7f1e37edc896af84a6011e07e8bc1e69fa
      linux-aarch64/openssl-3.6.5-he6ad1d5_0.conda: 238136f1df197ecd89bafd728a34d0642176f3170423d13d8276746d675a9485
      linux-aarch64/python-3.10.20-h28be5d3_0_cpython.conda: 2f16794d69e058404cca633021b284e70253dfb76e4b314d9dbd448aa0354e84
      linux-aarch64/readline-8.3-ha7194a6_1.conda: 80167dcf73a96b6d0c1bb2298d7b8b9bc21b27cc5bf56979f9c548b49a4d1722
      linux-aarch64/tk-8.6.13-noxft_hf03c496_4.conda: a1aa0d0f0b3d539644ff992e6dd0facf950c79df58fc37590ce5be84ff5e3f22
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-aarch64/zstd-1.5.7-h9d15635_7.conda: 427fd14bcb3b8659796fecc682716617409350fb5a98e5b7b47558a10d1a2fc7
  python-3.11:
    version: 3.11.15
    packages:
      linux-aarch64/bzip2-1.0.8-h4777abc_10.conda: 24eacc8a20fd7c4616566178562bef7f9344eb4a8700cfc3180fa75a6ff9d39f
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-aarch64/libexpat-2.8.5-h4154aff_0.conda: d155b9ee74abac0865095a66ebb008be967937a6deea6e7666ba01ead4a155fc
      linux-aarch64/libffi-3.5.2-h376a255_0.conda: 3df4c539449aabc3443bbe8c492c01d401eea894603087fca2917aa4e1c2dea9
      linux-aarch64/libgcc-16.2.0-h205dda4_7.conda: eae7a3449d5a3b5351c5427137c076cc3fc826645c7bfc42dc10772b783826f1
      linux-aarch64/libgcc-ng-16.2.0-he9431aa_7.conda: d7502682cfce6f51aabd40bba63cd6b46db3d3e4b67abdb00f54ae72332523db
      linux-aarch64/liblzma-5.8.3-he30d5cf_1.conda: f760669fd1cea27f689f411c0d5488e26ce50e382c9b63e4ad348f959850124a
      linux-aarch64/libnsl-2.0.1-h86ecc28_1.conda: c0dc4d84198e3eef1f37321299e48e2754ca83fd12e6284754e3cb231357c3a5
      linux-aarch64/libsqlite-3.52.0-h022381a_0.conda: 69d3c370a6e21a362765988f9693efdfa7864498120a223b1f91101f4fb2628a
      linux-aarch64/libuuid-2.42.4-hd6fdeab_0.conda: 4d94770cc7c47eb4a0d7b92f16d7a450506d1a82406d63c987d6208ab2fb8a16
      linux-aarch64/libxcrypt-4.4.36-h31becfc_1.conda: 6b46c397644091b8a26a3048636d10b989b1bf266d4be5e9474bf763f828f41f
      linux-aarch64/libzlib-1.3.2-hdc9db2a_3.conda: 76efa6cc9d7e6f5ee3bbca0939f64054af2bdfb3c3632531f8e633cf6c2ea41e
      linux-aarch64/ncurses-6.6-h2b6f883_1.conda: d69a04914139627f0a6bfd19412d6c7f1e37edc896af84a6011e07e8bc1e69fa
      linux-aarch64/openssl-3.6.5-he6ad1d5_0.conda: 238136f1df197ecd89bafd728a34d0642176f3170423d13d8276746d675a9485
      linux-aarch64/python-3.11.15-h91f4b29_0_cpython.conda: da3aa4c63af904d38c2e0b6ceecfa539d60c2653ac3cff7cae79d87298dc4fb0
      linux-aarch64/readline-8.3-ha7194a6_1.conda: 80167dcf73a96b6d0c1bb2298d7b8b9bc21b27cc5bf56979f9c548b49a4d1722
      linux-aarch64/tk-8.6.13-noxft_hf03c496_4.conda: a1aa0d0f0b3d539644ff992e6dd0facf950c79df58fc37590ce5be84ff5e3f22
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-aarch64/zstd-1.5.7-h9d15635_7.conda: 427fd14bcb3b8659796fecc682716617409350fb5a98e5b7b47558a10d1a2fc7
  python-3.12:
    version: 3.12.13
    packages:
      linux-aarch64/bzip2-1.0.8-h4777abc_10.conda: 24eacc8a20fd7c4616566178562bef7f9344eb4a8700cfc3180fa75a6ff9d39f
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-aarch64/libexpat-2.8.5-h4154aff_0.conda: d155b9ee74abac0865095a66ebb008be967937a6deea6e7666ba01ead4a155fc
      linux-aarch64/libffi-3.5.2-h376a255_0.conda: 3df4c539449aabc3443bbe8c492c01d401eea894603087fca2917aa4e1c2dea9
      linux-aarch64/libgcc-16.2.0-h205dda4_7.conda: eae7a3449d5a3b5351c5427137c076cc3fc826645c7bfc42dc10772b783826f1
      linux-aarch64/libgcc-ng-16.2.0-he9431aa_7.conda: d7502682cfce6f51aabd40bba63cd6b46db3d3e4b67abdb00f54ae72332523db
      linux-aarch64/liblzma-5.8.3-he30d5cf_1.conda: f760669fd1cea27f689f411c0d5488e26ce50e382c9b63e4ad348f959850124a
      linux-aarch64/libnsl-2.0.1-h86ecc28_1.conda: c0dc4d84198e3eef1f37321299e48e2754ca83fd12e6284754e3cb231357c3a5
      linux-aarch64/libsqlite-3.52.0-h022381a_0.conda: 69d3c370a6e21a362765988f9693efdfa7864498120a223b1f91101f4fb2628a
      linux-aarch64/libuuid-2.42.4-hd6fdeab_0.conda: 4d94770cc7c47eb4a0d7b92f16d7a450506d1a82406d63c987d6208ab2fb8a16
      linux-aarch64/libxcrypt-4.4.36-h31becfc_1.conda: 6b46c397644091b8a26a3048636d10b989b1bf266d4be5e9474bf763f828f41f
      linux-aarch64/libzlib-1.3.2-hdc9db2a_3.conda: 76efa6cc9d7e6f5ee3bbca0939f64054af2bdfb3c3632531f8e633cf6c2ea41e
      linux-aarch64/ncurses-6.6-h2b6f883_1.conda: d69a04914139627f0a6bfd19412d6c7f1e37edc896af84a6011e07e8bc1e69fa
      linux-aarch64/openssl-3.6.5-he6ad1d5_0.conda: 238136f1df197ecd89bafd728a34d0642176f3170423d13d8276746d675a9485
      linux-aarch64/python-3.12.13-h91f4b29_0_cpython.conda: 61933478813f5fd96c89a00dd964201b0266d71d2e3bc4dd5679354056e46948
      linux-aarch64/readline-8.3-ha7194a6_1.conda: 80167dcf73a96b6d0c1bb2298d7b8b9bc21b27cc5bf56979f9c548b49a4d1722
      linux-aarch64/tk-8.6.13-noxft_hf03c496_4.conda: a1aa0d0f0b3d539644ff992e6dd0facf950c79df58fc37590ce5be84ff5e3f22
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-aarch64/zstd-1.5.7-h9d15635_7.conda: 427fd14bcb3b8659796fecc682716617409350fb5a98e5b7b47558a10d1a2fc7
  python-3.13:
    version: 3.13.13
    packages:
      linux-aarch64/bzip2-1.0.8-h4777abc_10.conda: 24eacc8a20fd7c4616566178562bef7f9344eb4a8700cfc3180fa75a6ff9d39f
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-aarch64/libexpat-2.8.5-h4154aff_0.conda: d155b9ee74abac0865095a66ebb008be967937a6deea6e7666ba01ead4a155fc
      linux-aarch64/libffi-3.5.2-h376a255_0.conda: 3df4c539449aabc3443bbe8c492c01d401eea894603087fca2917aa4e1c2dea9
      linux-aarch64/libgcc-16.2.0-h205dda4_7.conda: eae7a3449d5a3b5351c5427137c076cc3fc826645c7bfc42dc10772b783826f1
      linux-aarch64/liblzma-5.8.3-he30d5cf_1.conda: f760669fd1cea27f689f411c0d5488e26ce50e382c9b63e4ad348f959850124a
      linux-aarch64/libmpdec-4.0.0-he30d5cf_2.conda: 5d6621a2229777824386164b40c67ff804fe98dd4165354cf73ee73e282a2adf
      linux-aarch64/libsqlite-3.52.0-h022381a_0.conda: 69d3c370a6e21a362765988f9693efdfa7864498120a223b1f91101f4fb2628a
      linux-aarch64/libuuid-2.42.4-hd6fdeab_0.conda: 4d94770cc7c47eb4a0d7b92f16d7a450506d1a82406d63c987d6208ab2fb8a16
      linux-aarch64/libzlib-1.3.2-hdc9db2a_3.conda: 76efa6cc9d7e6f5ee3bbca0939f64054af2bdfb3c3632531f8e633cf6c2ea41e
      linux-aarch64/ncurses-6.6-h2b6f883_1.conda: d69a04914139627f0a6bfd19412d6c7f1e37edc896af84a6011e07e8bc1e69fa
      linux-aarch64/openssl-3.6.5-he6ad1d5_0.conda: 238136f1df197ecd89bafd728a34d0642176f3170423d13d8276746d675a9485
      linux-aarch64/python-3.13.13-h11c0449_100_cp313.conda: d14e731e871d6379f8b82f3af5eb3382caa444880a9fc9d1d12033748277eb14
      noarch/python_abi-3.13-9_cp313.conda: 9dc0cb6a20ebc7e9bcd8c6868f2bec083c114b0ba20b7118405c036533d5c522
      linux-aarch64/readline-8.3-ha7194a6_1.conda: 80167dcf73a96b6d0c1bb2298d7b8b9bc21b27cc5bf56979f9c548b49a4d1722
      linux-aarch64/tk-8.6.13-noxft_hf03c496_4.conda: a1aa0d0f0b3d539644ff992e6dd0facf950c79df58fc37590ce5be84ff5e3f22
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-aarch64/zstd-1.5.7-h9d15635_7.conda: 427fd14bcb3b8659796fecc682716617409350fb5a98e5b7b47558a10d1a2fc7
  python-3.14:
    version: 3.14.4
    packages:
      linux-aarch64/bzip2-1.0.8-h4777abc_10.conda: 24eacc8a20fd7c4616566178562bef7f9344eb4a8700cfc3180fa75a6ff9d39f
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-aarch64/libexpat-2.8.5-h4154aff_0.conda: d155b9ee74abac0865095a66ebb008be967937a6deea6e7666ba01ead4a155fc
      linux-aarch64/libffi-3.5.2-h376a255_0.conda: 3df4c539449aabc3443bbe8c492c01d401eea894603087fca2917aa4e1c2dea9
      linux-aarch64/libgcc-16.2.0-h205dda4_7.conda: eae7a3449d5a3b5351c5427137c076cc3fc826645c7bfc42dc10772b783826f1
      linux-aarch64/liblzma-5.8.3-he30d5cf_1.conda: f760669fd1cea27f689f411c0d5488e26ce50e382c9b63e4ad348f959850124a
      linux-aarch64/libmpdec-4.0.0-he30d5cf_2.conda: 5d6621a2229777824386164b40c67ff804fe98dd4165354cf73ee73e282a2adf
      linux-aarch64/libsqlite-3.52.0-h022381a_0.conda: 69d3c370a6e21a362765988f9693efdfa7864498120a223b1f91101f4fb2628a
      linux-aarch64/libuuid-2.42.4-hd6fdeab_0.conda: 4d94770cc7c47eb4a0d7b92f16d7a450506d1a82406d63c987d6208ab2fb8a16
      linux-aarch64/libzlib-1.3.2-hdc9db2a_3.conda: 76efa6cc9d7e6f5ee3bbca0939f64054af2bdfb3c3632531f8e633cf6c2ea41e
      linux-aarch64/ncurses-6.6-h2b6f883_1.conda: d69a04914139627f0a6bfd19412d6c7f1e37edc896af84a6011e07e8bc1e69fa
      linux-aarch64/openssl-3.6.5-he6ad1d5_0.conda: 238136f1df197ecd89bafd728a34d0642176f3170423d13d8276746d675a9485
      linux-aarch64/python-3.14.4-hfd9ac0a_100_cp314.conda: d29da77f75e8f9184cc9502d5c44be87397291a9e88819d5418322a173f76303
      noarch/python_abi-3.14-9_cp314.conda: e7f8e965bbfb98e08feb2365cacdad8bb218fa5b5a0a2752f747287f425f213c
      linux-aarch64/readline-8.3-ha7194a6_1.conda: 80167dcf73a96b6d0c1bb2298d7b8b9bc21b27cc5bf56979f9c548b49a4d1722
      linux-aarch64/tk-8.6.13-noxft_hf03c496_4.conda: a1aa0d0f0b3d539644ff992e6dd0facf950c79df58fc37590ce5be84ff5e3f22
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-aarch64/zstd-1.5.7-h9d15635_7.conda: 427fd14bcb3b8659796fecc682716617409350fb5a98e5b7b47558a10d1a2fc7
  python-3.9:
    version: 3.9.23
    packages:
      linux-aarch64/bzip2-1.0.8-h4777abc_10.conda: 24eacc8a20fd7c4616566178562bef7f9344eb4a8700cfc3180fa75a6ff9d39f
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-aarch64/libexpat-2.8.5-h4154aff_0.conda: d155b9ee74abac0865095a66ebb008be967937a6deea6e7666ba01ead4a155fc
      linux-aarch64/libffi-3.7.0-hdaad0be_1.conda: b1879d78b622c5f4817fd6d77fe7ae3ab7b501542e3c2f4ac77198c54c62c189
      linux-aarch64/libgcc-16.2.0-h205dda4_7.conda: eae7a3449d5a3b5351c5427137c076cc3fc826645c7bfc42dc10772b783826f1
      linux-aarch64/libgcc-ng-16.2.0-he9431aa_7.conda: d7502682cfce6f51aabd40bba63cd6b46db3d3e4b67abdb00f54ae72332523db
      linux-aarch64/liblzma-5.8.3-he30d5cf_1.conda: f760669fd1cea27f689f411c0d5488e26ce50e382c9b63e4ad348f959850124a
      linux-aarch64/libnsl-2.0.1-h86ecc28_1.conda: c0dc4d84198e3eef1f37321299e48e2754ca83fd12e6284754e3cb231357c3a5
      linux-aarch64/libsqlite-3.52.0-h022381a_0.conda: 69d3c370a6e21a362765988f9693efdfa7864498120a223b1f91101f4fb2628a
      linux-aarch64/libuuid-2.42.4-hd6fdeab_0.conda: 4d94770cc7c47eb4a0d7b92f16d7a450506d1a82406d63c987d6208ab2fb8a16
      linux-aarch64/libxcrypt-4.4.36-h31becfc_1.conda: 6b46c397644091b8a26a3048636d10b989b1bf266d4be5e9474bf763f828f41f
      linux-aarch64/libzlib-1.3.2-hdc9db2a_3.conda: 76efa6cc9d7e6f5ee3bbca0939f64054af2bdfb3c3632531f8e633cf6c2ea41e
      linux-aarch64/ncurses-6.6-h2b6f883_1.conda: d69a04914139627f0a6bfd19412d6c7f1e37edc896af84a6011e07e8bc1e69fa
      linux-aarch64/openssl-3.6.5-he6ad1d5_0.conda: 238136f1df197ecd89bafd728a34d0642176f3170423d13d8276746d675a9485
      linux-aarch64/python-3.9.23-h0819846_0_cpython.conda: e8b0944f7403855ea02c2f297b4684e1b60bcd576f987250c25bdf0cafcc3b47
      linux-aarch64/readline-8.3-ha7194a6_1.conda: 80167dcf73a96b6d0c1bb2298d7b8b9bc21b27cc5bf56979f9c548b49a4d1722
      linux-aarch64/tk-8.6.13-noxft_hf03c496_4.conda: a1aa0d0f0b3d539644ff992e6dd0facf950c79df58fc37590ce5be84ff5e3f22
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-aarch64/zstd-1.5.7-h9d15635_7.conda: 427fd14bcb3b8659796fecc682716617409350fb5a98e5b7b47558a10d1a2fc7
