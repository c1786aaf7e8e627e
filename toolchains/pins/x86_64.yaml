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
