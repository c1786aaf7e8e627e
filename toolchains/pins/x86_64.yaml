# conda-forge packages for x86_64 hosts. Written by scripts/pin_tools.py.
format: 1
tools:
  ccache:
    version: 4.13.6
    packages:
      linux-64/_openmp_mutex-4.5-20_gnu.conda: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9
      linux-64/ccache-4.13.6-hedf47ba_0.conda: 552639ac2f3d28d93053fa91cd828186730d9ae0a4d7c1dcc40efe8d7cd026ce
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/libgomp-16.2.0-he0feb66_7.conda: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758
      linux-64/libhiredis-1.3.0-h5888daf_1.conda: 5638e321719590b00826d218431d5028d1a22a76f281532ce621d9a40d5e0f42
      linux-64/libstdcxx-16.2.0-h934c35e_7.conda: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/xxhash-0.8.3-hec8ed23_1.conda: 540cf88e742b381244cbfdd2918cd5ed7523c1b0cc2945f3bb63620095c10e50
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  gcc-14-aarch64:
    version: 14.3.0
    packages:
      linux-64/binutils_impl_linux-aarch64-2.45.1-default_hc5fa074_102.conda: 5a9d58f2f7cb2066e64fda3ba6e352ae947d0be25774d6270cb9dc98f00be821
      linux-64/gcc_impl_linux-aarch64-14.3.0-h5aab4ac_18.conda: d3f1af3ba843b8e54a20bd9730eef8451a0ef699b1b794499bf492fb4ea7642a
      linux-64/gxx_impl_linux-aarch64-14.3.0-h584b346_18.conda: f5500eff438db85f9f6808df5cd9e433bbd2925b8a33c566433f78b115546dcf
      linux-64/ld_impl_linux-aarch64-2.45.1-default_h27e1c4c_102.conda: 68ca2efa29a437a2a7228e3675d006b79fe8275b12ffcd2b9800e602a321f728
      noarch/libgcc-devel_linux-aarch64-14.3.0-h8c5ef91_18.conda: d997ed64b78f209559a9b1c8b258380079bfa5b8744d492399fd05c26b0976e7
      noarch/libstdcxx-devel_linux-aarch64-14.3.0-h0da540a_18.conda: 928c44315d7871c715142564ea7a13b617822ece0ac76ed3eefc4c0c7e018038
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  gcc-14-x86_64:
    version: 14.3.0
    packages:
      linux-64/_openmp_mutex-4.5-20_gnu.conda: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9
      linux-64/binutils_impl_linux-64-2.46.1-default_hfdba357_103.conda: 98f9ddc6dc5d56a824b7eaea5bab6ad4bb47642288fc70d6b1b4024ac39d5595
      linux-64/gcc_impl_linux-64-14.3.0-h054831b_20.conda: 09bb9b0d54b012c36a115e3ecebc80276df261555e847afbb3fbc7ab5566408c
      linux-64/gxx_impl_linux-64-14.3.0-h99ea42b_20.conda: 8cd46d6f94a5a34181492549e1e56e5795337007289e6ca30d9ff1864f0e33c1
      linux-64/ld_impl_linux-64-2.46.1-default_hbd61a6d_103.conda: 901649b1edbe841fd4ee7e2d491a05184ed540eb01cdae506872f344babc1d28
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      noarch/libgcc-devel_linux-64-14.3.0-hf649bbc_120.conda: 9e2a3e7de26fc149707f9ff3988dc3e6a0b9534aea1bedcaa6ec9ba93dfdd013
      linux-64/libgomp-16.2.0-he0feb66_7.conda: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758
      linux-64/libsanitizer-14.3.0-h91d2232_20.conda: 4b685b1da0f85f4771e1b243e66cf2cf7b2e625caa440efc082d800a4e9b091e
      linux-64/libstdcxx-16.2.0-h934c35e_7.conda: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745
      noarch/libstdcxx-devel_linux-64-14.3.0-h9f08a49_120.conda: 5b7fd889a648c71d71a7cdda09107c0f189aa306f77c33cd66678a56cb225e53
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  gcc-15-aarch64:
    version: 15.2.0
    packages:
      linux-64/binutils_impl_linux-aarch64-2.45.1-default_hc5fa074_102.conda: 5a9d58f2f7cb2066e64fda3ba6e352ae947d0be25774d6270cb9dc98f00be821
      linux-64/gcc_impl_linux-aarch64-15.2.0-hc3a4549_18.conda: 14f940aaa8f94c76d6d88cd8adafffe21a7437078d408189d1a60e474c0e0650
      linux-64/gxx_impl_linux-aarch64-15.2.0-h67d433f_18.conda: ab9827d3647db5d605e78edbe4b3d25d2eef8d1b32a3e44f75cc5ca599ed965c
      linux-64/ld_impl_linux-aarch64-2.45.1-default_h27e1c4c_102.conda: 68ca2efa29a437a2a7228e3675d006b79fe8275b12ffcd2b9800e602a321f728
      noarch/libgcc-devel_linux-aarch64-15.2.0-h8a1c250_18.conda: 6b9201d9db206c9e0769861e350dd300e1cf440942f6f22c513b9dbc075ad728
      noarch/libstdcxx-devel_linux-aarch64-15.2.0-h3c77fe8_18.conda: 9f940b0a86227838b3bacbca42058700306ab3b0db9c24558b4d2e33781b954b
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  gcc-15-x86_64:
    version: 15.2.0
    packages:
      linux-64/_openmp_mutex-4.5-20_gnu.conda: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9
      linux-64/binutils_impl_linux-64-2.46.1-default_hfdba357_103.conda: 98f9ddc6dc5d56a824b7eaea5bab6ad4bb47642288fc70d6b1b4024ac39d5595
      linux-64/gcc_impl_linux-64-15.2.0-he0086c7_19.conda: a48400ec4b73369c1c59babe4ad35821b63a88bba0ec40a80cea5f8c53a26b83
      linux-64/gxx_impl_linux-64-15.2.0-hda75c37_19.conda: 3f5288346b9fe233352443b3c2e31f1fde845e39d3e96475fc05ec2e782af158
      linux-64/ld_impl_linux-64-2.46.1-default_hbd61a6d_103.conda: 901649b1edbe841fd4ee7e2d491a05184ed540eb01cdae506872f344babc1d28
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      noarch/libgcc-devel_linux-64-15.2.0-hcc6f6b0_119.conda: 38a557eba305468ac1f90ac85e50d8defd76141cb0b8a43b2fc1aca71dd5d5f2
      linux-64/libgomp-16.2.0-he0feb66_7.conda: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758
      linux-64/libsanitizer-15.2.0-h90f66d4_19.conda: 7a58892a52739ce4c0f7109de9e91b4353104748eb04fc6441d88e8af444ba99
      linux-64/libstdcxx-16.2.0-h934c35e_7.conda: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745
      noarch/libstdcxx-devel_linux-64-15.2.0-hd446a21_119.conda: a2385f3611d5cd25378f9cf2367183320731709c067ddd08d43330d3170f15b8
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  make:
    version: 4.4.1
    packages:
      linux-64/_openmp_mutex-4.5-20_gnu.conda: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/libgomp-16.2.0-he0feb66_7.conda: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758
      linux-64/make-4.4.1-h1114479_4.conda: d6a81e5c142d7be6a992f618097351e7996f81a6295045df3f9b4f498e1066a8
  patchelf:
    version: 0.17.2
    packages:
      linux-64/_openmp_mutex-4.5-20_gnu.conda: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/libgcc-ng-16.2.0-h69a702a_7.conda: 03b54d7008de080a17cc2174b0e4acd6d06e1c981b2eb19846f46d8f59966034
      linux-64/libgomp-16.2.0-he0feb66_7.conda: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758
      linux-64/libstdcxx-16.2.0-h934c35e_7.conda: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745
      linux-64/libstdcxx-ng-16.2.0-hdf11a46_7.conda: 337f481db36cc357884f05f404ccd1b3a7e0fc1ee48ec5c884e4281d213bc863
      linux-64/patchelf-0.17.2-h58526e2_0.conda: eb355ac225be2f698e19dba4dcab7cb0748225677a9799e9cc8e4cadc3cb738f
  qemu-aarch64:
    version: 10.2.2
    packages:
      linux-64/_openmp_mutex-4.5-20_gnu.conda: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9
      linux-64/bzip2-1.0.8-hda65f42_10.conda: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96
      linux-64/libcapstone-5.0.7-hb03c661_0.conda: 3fdfa69a10beabb94851e67957dc41e7e9c7654731a9239f59739a2c6bca4ebe
      linux-64/libffi-3.7.0-h81df57d_1.conda: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/libglib-2.90.0-h569388d_0.conda: 9e688e046550415c030c3d08ed9a3fd13a51d7bc56295283b858b6c3070bb9f8
      linux-64/libgomp-16.2.0-he0feb66_7.conda: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758
      linux-64/libiconv-1.18-h0cb94f2_3.conda: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/pcre2-10.47-h8b3dc9c_1.conda: 9ebb10a4eb3be51ae67d85c679f5a7a50cb040ed25c783e6331a225ea09991d4
      linux-64/qemu-execve-aarch64-10.2.2-h8ac8581_0.conda: aca48faa8a4e3dac33326273e66ec973f513b911f6108eb948f30d87de9f239f
  rust:
    version: 1.94.0
    packages:
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/rust-1.94.0-h53717f1_1.conda: be1a6c99d1b9b03d6154a1de8580c8368753c8cd857f90f92298447bc206cff3
      noarch/rust-std-aarch64-unknown-linux-gnu-1.94.0-hbe8e118_0.conda: b3b9f6624c01d34377742a44db9b8a2edbb849ea8285dd50361f76d6ef979203
      noarch/rust-std-x86_64-unknown-linux-gnu-1.94.0-h2c6d0dc_1.conda: d8a988a8d49c4f3c769ef9871e500512c3a8103003e632b683a35031da5d7e36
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
  bazel:
    version: 7.7.1
    packages:
      linux-64/_openmp_mutex-4.5-20_gnu.conda: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9
      linux-64/alsa-lib-1.2.16.1-h7cc23a3_1.conda: a35bddac04be093769e81814465a537961c6ed0f8d3cc23d6dce6ecdfaf71821
      linux-64/bazel-7.7.1-hb33958a_1.conda: 39feb603a7d8ba32f89c090529905b8e17dbef75c72e84bf1e57c1ec874cbb91
      linux-64/bzip2-1.0.8-hda65f42_10.conda: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96
      linux-64/c-ares-1.34.8-hebe6cf0_2.conda: 9c37cc233238adf366ea75b0e845662a5be07ceadf62e458183516369340274b
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-64/cairo-1.18.6-h3c89d7e_0.conda: 5d0efc6f9981468aca72897460d9b2d17b74dff72787f20a9d2330e214064515
      noarch/font-ttf-dejavu-sans-mono-2.37-hab24e00_0.tar.bz2: 58d7f40d2940dd0a8aa28651239adbf5613254df0f75789919c4e6762054403b
      noarch/font-ttf-inconsolata-3.000-h77eed37_0.tar.bz2: c52a29fdac682c20d252facc50f01e7c2e7ceac52aa9817aaf0bb83f7559ec5c
      noarch/font-ttf-source-code-pro-2.038-h77eed37_0.tar.bz2: 00925c8c055a2275614b4d983e1df637245e19058d79fc7dd1a93b8d9fb4b139
      noarch/font-ttf-ubuntu-0.83-h77eed37_3.conda: 2821ec1dc454bd8b9a31d0ed22a7ce22422c0aef163c59f49dfdf915d0f0ca14
      linux-64/fontconfig-2.18.3-h4db4eae_1.conda: 5a3eb10b18a97223ab06b3a7f0d7f56658db2f2800e2f2af95836fe3bf55ba63
      noarch/fonts-conda-ecosystem-1-0.tar.bz2: a997f2f1921bb9c9d76e6fa2f6b408b7fa549edd349a77639c9fe7a23ea93e61
      noarch/fonts-conda-forge-1-hc364b38_1.conda: 54eea8469786bc2291cc40bca5f46438d3e062a399e8f53f013b6a9f50e98333
      linux-64/giflib-6.1.3-hebe6cf0_2.conda: 917c3a622c3870f822d25a882f1856e757d91e31a3dd52a499849a392ca865d2
      linux-64/graphite2-1.3.15-h54a6638_1.conda: 7fa3b6a9c081fa3e545573152a788d061a0a0ba57df7251cc0f4f75225fc93e7
      linux-64/icu-78.3-py310h44b86e0_2.conda: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432
      linux-64/ijar-7.7.1-hecca717_0.conda: fe7d189d8c0ba97997f968e1ce1f3058baf944be10948b6a574a4d24dde56b2c
      linux-64/keyutils-1.6.3-h7cc23a3_1.conda: dd053c96dcb0dcfd59422aefea9d2fe937a190167f34fba7893ec1e10a7e8963
      linux-64/krb5-1.22.2-hbc21106_2.conda: 2a5c38c85e63df84c4e69ee71439841ce570d259ae3060627bb9a49a938d66f4
      linux-64/lcms2-2.19.1-h9073bf1_3.conda: 03e675b9adaf235aab880e4133c72f4830e87bc7da2df59d6194771612239b22
      linux-64/lerc-4.2.0-hdb68285_0.conda: bf9fdebf55d8bc99d83531cdffda00703f4dc5f93a1a956768c147362c72feda
      linux-64/libabseil-20260107.1-cxx17_h7b12aa8_0.conda: a7a4481a4d217a3eadea0ec489826a69070fcc3153f00443aa491ed21527d239
      linux-64/libcups-2.3.3-h7a8fb5f_6.conda: 205c4f19550f3647832ec44e35e6d93c8c206782bdd620c1d7cf66237580ff9c
      linux-64/libdeflate-1.25-hd45a770_1.conda: 82e134c8a08b1eed9a2ed8ab578b89aa1730dcde3dea8dd87645ed0637878e54
      linux-64/libedit-3.1.20260512-pl5321h373387f_0.conda: 45301f14f4eb66da57cfaf2d265f3eeee73f8b07e99614ee3afc5b26eea91126
      linux-64/libexpat-2.8.5-hd2095e1_0.conda: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0
      linux-64/libffi-3.7.0-h81df57d_1.conda: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106
      linux-64/libfreetype-2.14.3-ha770c72_2.conda: fb12ecb46c30d18d928c0e8fc346ab13b5f6fc8a9cacae4f2f4bb188782586f5
      linux-64/libfreetype6-2.14.3-h5e6c136_2.conda: ec607dd5445dd17ff6bf8b7fe6832e5504c226dd91d3aaea7ba83569808b0ce4
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/libglib-2.90.0-h569388d_0.conda: 9e688e046550415c030c3d08ed9a3fd13a51d7bc56295283b858b6c3070bb9f8
      linux-64/libgomp-16.2.0-he0feb66_7.conda: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758
      linux-64/libgrpc-1.78.1-h1d1128b_0.conda: 5bb935188999fd70f67996746fd2dca85ec6204289e11695c316772e19451eb8
      linux-64/libharfbuzz-14.6.0-h23af247_2.conda: 3dea71a07100fd523ff173538577fd2e06a42beb5cb25e4a18ac9484773753ba
      linux-64/libiconv-1.18-h0cb94f2_3.conda: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6
      linux-64/libjpeg-turbo-3.2.0-hb03c661_1.conda: bba8538e6538ed58a8479b332337b96986561f975d06cfa2039a016c2d246ee4
      linux-64/liblzma-5.8.3-hb03c661_1.conda: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab
      linux-64/libpng-1.6.59-h922cc85_0.conda: c7381be8ef713501f6cd2f5ad473e401f2edeaec3c46788296b8dbf0de165e15
      linux-64/libprotobuf-6.33.5-h538a264_2.conda: eb296398f05e3c1d0df2b616e7dd58b1d764540b5241ecf796480cdf82b29d2a
      linux-64/libre2-11-2025.11.05-h0dc7533_1.conda: 138fc85321a8c0731c1715688b38e2be4fb71db349c9ab25f685315095ae70ff
      linux-64/libstdcxx-16.2.0-h934c35e_7.conda: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745
      linux-64/libtiff-4.7.2-hcc2c06a_1.conda: 10e125da82ca93e09191e66e5a94d566b2cf8d4024e2a0db3a9114297447e0d9
      linux-64/libuuid-2.42.4-hcfc3c73_0.conda: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041
      linux-64/libwebp-base-1.6.0-hd42ef1d_1.conda: 8415001414f488c85b72b9d8cc2071dfb3981a47bc3c8eb56ef91a57d12eae7f
      linux-64/libxcb-1.17.0-hb83e432_2.conda: 7b49e6fd2a584b7f072943e6adf4149677af5121246975278804782d37752837
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/ncurses-6.6-hdb14827_1.conda: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3
      linux-64/openjdk-25.0.2-h1602c4f_26.conda: 703aa71462f1b7b8804e1ba6f2663073c47808c693e8a912eb0ce3191ebe90fb
      linux-64/openssl-3.6.5-h781a0a9_0.conda: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c
      linux-64/pcre2-10.47-h8b3dc9c_1.conda: 9ebb10a4eb3be51ae67d85c679f5a7a50cb040ed25c783e6331a225ea09991d4
      linux-64/pixman-0.46.4-h54a6638_3.conda: 829d8288764282de5a9f7b9169acb75cc7dc0b6c3fe2535cfe87dea3436bbc5d
      linux-64/pthread-stubs-0.4-h7cc23a3_1004.conda: 4a44fd00ea73b79ca2c89b0727b9ccf61c506ead71e67a9abfa4c590042b5a4a
      linux-64/re2-2025.11.05-h5301d42_1.conda: 3fc684b81631348540e9a42f6768b871dfeab532d3f47d5c341f1f83e2a2b2b2
      linux-64/singlejar-7.7.1-h7a07914_1.conda: ef4f1bb21fd2e402cc7f02f05ceeae03523a4c24d118e796c3b60e3470755df0
      linux-64/xorg-libice-1.1.2-h280c20c_0.conda: 49b532d1df875c6749d9078b56a76f3f5db49a5abe0ca620b593ed474ef0ebf1
      linux-64/xorg-libsm-1.2.6-h0d788c3_1.conda: ef907caee0665cf3b0f775602cc50e388e3bade8ce22ecade0873ff26604b2fd
      linux-64/xorg-libx11-1.8.13-he1eb515_1.conda: 68053eebfa9f0d91666786c8fb5839d989aa9b869add92cb8815228bb2d7302c
      linux-64/xorg-libxau-1.0.12-h7cc23a3_2.conda: 3ec065b94554dc48a4ca582a960a5484bc166b26e83ce0954653e08d17e8bd53
      linux-64/xorg-libxdmcp-1.1.5-h7cc23a3_2.conda: 8a095df9bc1d2e50f2504ce8858a047ae29ea634aad6cc0b43298c63361da6d9
      linux-64/xorg-libxext-1.3.7-h7cc23a3_1.conda: aa9bbe8b278aacc194e280ff5037f9f9a1f2c5b33ed97de8e7f01cfbe90dda43
      linux-64/xorg-libxfixes-6.0.2-h7cc23a3_1.conda: aec84f554fc897bf4085c7bc8b8f0740e4c224e13bca3cc51c93e7699d56f83a
      linux-64/xorg-libxi-1.8.3-h7cc23a3_1.conda: a523d71344a2f640efe6fc42b88fc261d9cd389d4f9838a5d42dcdb120c2b0c8
      linux-64/xorg-libxrandr-1.5.5-h7cc23a3_1.conda: 05a7f25d7f7f5cd32b27a019233ece97167fd8ade255bc13a0e49e53387f4c30
      linux-64/xorg-libxrender-0.9.12-hb03c661_1.conda: 6901f91d398811e4ec89d7e20a69abac02a7bfebfaf073338b7ea3d1a99685b7
      linux-64/xorg-libxt-1.3.1-h7cc23a3_1.conda: dff31677674be86f98ee929a796edf2cf7c78bf38610b122a63af9af752d5bf7
      linux-64/xorg-libxtst-1.2.6-h7cc23a3_0.conda: 9d8e7a2db860da3f362284650b447a96688b834bdb3122707b04bae512a1a178
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  pkg-config:
    version: 0.29.2
    packages:
      linux-64/_openmp_mutex-4.5-20_gnu.conda: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/libgomp-16.2.0-he0feb66_7.conda: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758
      linux-64/pkg-config-0.29.2-h1114479_1013.conda: 8f27ee1b6166c5be505dba4b0dd0f3b3b81ddec811f6118cc337b90cbd3937a4
  python-3.10:
    version: 3.10.22
    packages:
      linux-64/bzip2-1.0.8-hda65f42_10.conda: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-64/libexpat-2.8.5-hd2095e1_0.conda: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0
      linux-64/libffi-3.7.0-h81df57d_1.conda: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/liblzma-5.8.3-hb03c661_1.conda: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab
      linux-64/libnsl-2.0.1-hb9d3cd8_1.conda: 927fe72b054277cde6cb82597d0fcf6baf127dcbce2e0a9d8925a68f1265eef5
      linux-64/libsqlite-3.54.1-h0737f62_100.conda: 107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523
      linux-64/libuuid-2.42.4-hcfc3c73_0.conda: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041
      linux-64/libxcrypt-4.4.38-h280c20c_0.conda: f7e9292dd219a6435bbb1223da9586c3e70d66d169c5a92f08db3f2127df04e9
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/ncurses-6.6-hdb14827_1.conda: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3
      linux-64/openssl-3.6.5-h781a0a9_0.conda: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c
      linux-64/python-3.10.22-h267e890_0_cpython.conda: 819fa140a71ab005c448bf164eb182f91610b50f0bffca5b0b94cb6773c5e2f4
      linux-64/readline-8.3-hd6e31c0_1.conda: 01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d
      linux-64/tk-8.6.13-noxft_h1df4ec4_4.conda: a1a241d172c1ccab067ba245206dd048bc3c2d1b84504b53c9468e99adfc16a1
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  python-3.11:
    version: 3.11.17
    packages:
      linux-64/bzip2-1.0.8-hda65f42_10.conda: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-64/libexpat-2.8.5-hd2095e1_0.conda: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0
      linux-64/libffi-3.7.0-h81df57d_1.conda: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/liblzma-5.8.3-hb03c661_1.conda: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab
      linux-64/libnsl-2.0.1-hb9d3cd8_1.conda: 927fe72b054277cde6cb82597d0fcf6baf127dcbce2e0a9d8925a68f1265eef5
      linux-64/libpython-3.11.17-ha57cdbe_2_cpython.conda: 0ea77899926834769e1878e319615d1af1735127941456a646aa255f0b09043b
      linux-64/libsqlite-3.54.1-h0737f62_100.conda: 107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523
      linux-64/libuuid-2.42.4-hcfc3c73_0.conda: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041
      linux-64/libxcrypt-4.4.38-h280c20c_0.conda: f7e9292dd219a6435bbb1223da9586c3e70d66d169c5a92f08db3f2127df04e9
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/ncurses-6.6-hdb14827_1.conda: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3
      linux-64/openssl-3.6.5-h781a0a9_0.conda: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c
      linux-64/python-3.11.17-h5f976f7_2_cpython.conda: 4429baf50718406938c256b8b65bc4fbbaeb9b1513ba161f618908f302cc03e3
      linux-64/readline-8.3-hd6e31c0_1.conda: 01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d
      linux-64/tk-8.6.13-noxft_h1df4ec4_4.conda: a1a241d172c1ccab067ba245206dd048bc3c2d1b84504b53c9468e99adfc16a1
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  python-3.12:
    version: 3.12.15
    packages:
      linux-64/bzip2-1.0.8-hda65f42_10.conda: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-64/libexpat-2.8.5-hd2095e1_0.conda: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0
      linux-64/libffi-3.7.0-h81df57d_1.conda: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/liblzma-5.8.3-hb03c661_1.conda: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab
      linux-64/libnsl-2.0.1-hb9d3cd8_1.conda: 927fe72b054277cde6cb82597d0fcf6baf127dcbce2e0a9d8925a68f1265eef5
      linux-64/libpython-3.12.15-ha57cdbe_2_cpython.conda: 37017ac4a784c50f1fc73c7b0eb090c7f29f4541c9014c4b4e10daa275488fdd
      linux-64/libsqlite-3.54.1-h0737f62_100.conda: 107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523
      linux-64/libuuid-2.42.4-hcfc3c73_0.conda: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041
      linux-64/libxcrypt-4.4.38-h280c20c_0.conda: f7e9292dd219a6435bbb1223da9586c3e70d66d169c5a92f08db3f2127df04e9
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/ncurses-6.6-hdb14827_1.conda: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3
      linux-64/openssl-3.6.5-h781a0a9_0.conda: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c
      linux-64/python-3.12.15-h5f976f7_2_cpython.conda: f8a38c33f627c68e35d02cc5a11eff25eadb853791ac40bf9cc569315d25bc54
      linux-64/readline-8.3-hd6e31c0_1.conda: 01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d
      linux-64/tk-8.6.13-noxft_h1df4ec4_4.conda: a1a241d172c1ccab067ba245206dd048bc3c2d1b84504b53c9468e99adfc16a1
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  python-3.13:
    version: 3.13.16
    packages:
      linux-64/bzip2-1.0.8-hda65f42_10.conda: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-64/libexpat-2.8.5-hd2095e1_0.conda: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0
      linux-64/libffi-3.7.0-h81df57d_1.conda: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/liblzma-5.8.3-hb03c661_1.conda: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab
      linux-64/libmpdec-4.0.0-hb03c661_2.conda: 46820b4a835e175940ae20bec00fdddaff804cda27a1408ab1b95e77a2196437
      linux-64/libpython-3.13.16-hd51c5da_102_cp313.conda: 87aa891c1e06aee56aabadf3ac0a1fd07432aa7f3834c24f3baccffcebe9f8bb
      linux-64/libsqlite-3.54.1-h0737f62_100.conda: 107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523
      linux-64/libuuid-2.42.4-hcfc3c73_0.conda: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/ncurses-6.6-hdb14827_1.conda: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3
      linux-64/openssl-3.6.5-h781a0a9_0.conda: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c
      linux-64/python-3.13.16-hf47f18c_102_cp313.conda: 38d9b47548304992a6bcdc9bc5472730a77178047ecee142381acf626984c5d2
      noarch/python_abi-3.13-9_cp313.conda: 9dc0cb6a20ebc7e9bcd8c6868f2bec083c114b0ba20b7118405c036533d5c522
      linux-64/readline-8.3-hd6e31c0_1.conda: 01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d
      linux-64/tk-8.6.13-noxft_h1df4ec4_4.conda: a1a241d172c1ccab067ba245206dd048bc3c2d1b84504b53c9468e99adfc16a1
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  python-3.14:
    version: 3.14.8
    packages:
      linux-64/bzip2-1.0.8-hda65f42_10.conda: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-64/libexpat-2.8.5-hd2095e1_0.conda: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0
      linux-64/libffi-3.7.0-h81df57d_1.conda: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/liblzma-5.8.3-hb03c661_1.conda: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab
      linux-64/libmpdec-4.0.0-hb03c661_2.conda: 46820b4a835e175940ae20bec00fdddaff804cda27a1408ab1b95e77a2196437
      linux-64/libpython-3.14.8-hd51c5da_102_cp314.conda: 8af871319cee737bf75913c7b6b2c65a0cc09376a8992dd80b3251d82066fc63
      linux-64/libsqlite-3.54.1-h0737f62_100.conda: 107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523
      linux-64/libuuid-2.42.4-hcfc3c73_0.conda: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/ncurses-6.6-hdb14827_1.conda: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3
      linux-64/openssl-3.6.5-h781a0a9_0.conda: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c
      linux-64/python-3.14.8-hcd007b5_102_cp314.conda: 32a39d6b85fd55d9949ea48d63887bef0dc61dca46d9844d4b409eb993460617
      noarch/python_abi-3.14-9_cp314.conda: e7f8e965bbfb98e08feb2365cacdad8bb218fa5b5a0a2752f747287f425f213c
      linux-64/readline-8.3-hd6e31c0_1.conda: 01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d
      linux-64/tk-8.6.13-noxft_h1df4ec4_4.conda: a1a241d172c1ccab067ba245206dd048bc3c2d1b84504b53c9468e99adfc16a1
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  python-3.9:
    version: 3.9.23
    packages:
      linux-64/bzip2-1.0.8-hda65f42_10.conda: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96
      noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
      linux-64/libexpat-2.8.5-hd2095e1_0.conda: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0
      linux-64/libffi-3.7.0-h81df57d_1.conda: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106
      linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      linux-64/liblzma-5.8.3-hb03c661_1.conda: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab
      linux-64/libnsl-2.0.1-hb9d3cd8_1.conda: 927fe72b054277cde6cb82597d0fcf6baf127dcbce2e0a9d8925a68f1265eef5
      linux-64/libsqlite-3.54.1-h0737f62_100.conda: 107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523
      linux-64/libuuid-2.42.4-hcfc3c73_0.conda: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041
      linux-64/libxcrypt-4.4.38-h280c20c_0.conda: f7e9292dd219a6435bbb1223da9586c3e70d66d169c5a92f08db3f2127df04e9
      linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      linux-64/ncurses-6.6-hdb14827_1.conda: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3
      linux-64/openssl-3.6.5-h781a0a9_0.conda: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c
      linux-64/python-3.9.23-hc30ae73_0_cpython.conda: dcfc417424b21ffca70dddf7a86ef69270b3e8d2040c748b7356a615470d5298
      linux-64/readline-8.3-hd6e31c0_1.conda: 01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d
      linux-64/tk-8.6.13-noxft_h1df4ec4_4.conda: a1a241d172c1ccab067ba245206dd048bc3c2d1b84504b53c9468e99adfc16a1
      noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
      linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
