# Debian's packages for x86_64 hosts. Written by scripts/pin_tools.py.
format: 1
tools:
  dtc:
    version: 1.7.2
    packages:
      pool/main/d/device-tree-compiler/device-tree-compiler_1.7.2-2+b1_amd64.deb:
        sha256: 1d2ee77671eb76db21ad455a0e0211ece67f57c6d12b7501b92876bbcea390d6
        sha1: be1d02a6ff1c045fb848ef38f05b827f9be57c9e
      pool/main/g/glibc/libc6_2.41-12+deb13u5_amd64.deb:
        sha256: b59b0625cd1a791375d40dab23a4d5d3d0641e3d0a773501becdc3725b7f99cf
        sha1: 2814165ecd61dee3d64ca4dedfbe47fc9da5e3d1
      pool/main/liby/libyaml/libyaml-0-2_0.2.5-2_amd64.deb:
        sha256: 8a5475402801de445a17887bb72d03613565a6a84b216b4b606d1462c613eeb2
        sha1: cbe72701c2d6caa42cfde3c69572782e4f9494b9
  qemu-system:
    version: 11.1.4
    packages:
      pool/main/c/capstone/libcapstone5_5.0.7-1~deb13u1_amd64.deb:
        sha256: 775187a7be26bb0b076d1979a02163b943dbc13eb4adb0efc503223a03c75422
        sha1: ad2ecde7c09005b80ae947ae4fc845e0d1b7fd30
      pool/main/c/cyrus-sasl2/libsasl2-2_2.1.28+dfsg1-9_amd64.deb:
        sha256: 66e49d7ae026811b49a0050f18b0325960a2625ffd1ff60d91b7844a815fa9d2
        sha1: d33dd3ff8f88f8ae9a84bad1df925ea1b2ea0904
      pool/main/d/device-tree-compiler/libfdt1_1.7.2-2+b1_amd64.deb:
        sha256: 8e37034d7864807ae2063efcc82fc79aad59069546212e6e0908ed67f9f7e107
        sha1: 8b4154815fd8f84748ba38349a3feebf6be045c9
      pool/main/e/elfutils/libelf1t64_0.192-4_amd64.deb:
        sha256: 94497b7e17b6f574a0605b380d454e20d3f01a9c63b70c2a2263f679d30053e1
        sha1: cefbbeb41869ffacff621e1a31bf66617df50832
      pool/main/f/fuse3/libfuse3-4_3.17.2-3_amd64.deb:
        sha256: 92e2d521ff872755a13aa69dba7b24025a7dc0f0f5aa708c9a86cd3565f570da
        sha1: 4951354db3ff849f84b2fa25a317449c30f09af2
      pool/main/g/gcc-14/libatomic1_14.2.0-19_amd64.deb:
        sha256: 212b399aae2f7299203d261a57e49372e09565a9a5ea971905f94a3960366c05
        sha1: a478fbcba038f4a18db43b9771ee01a7da5ab23c
      pool/main/g/glib2.0/libglib2.0-0t64_2.84.4-3~deb13u5_amd64.deb:
        sha256: e2baf92c57d1db1753e5781a61450d9a01e7833c7bd2dfe87776a6811c11ecc2
        sha1: 41b72c2a7108da52740adfd489a1988f1155d807
      pool/main/g/glibc/libc6_2.41-12+deb13u5_amd64.deb:
        sha256: b59b0625cd1a791375d40dab23a4d5d3d0641e3d0a773501becdc3725b7f99cf
        sha1: 2814165ecd61dee3d64ca4dedfbe47fc9da5e3d1
      pool/main/g/gmp/libgmp10_6.3.0+dfsg-3_amd64.deb:
        sha256: d0d0265eb01770f17afd0f7c8c0622f80479dcfbbe13653a0debeec61464e622
        sha1: 63366c7a4935ec3db46d67fbe6d4c073b0c9fafb
      pool/main/g/gnutls28/libgnutls30t64_3.8.9-3+deb13u4_amd64.deb:
        sha256: 18a8bdfd91c7e3bcb01719d55a2b56849c7160b34f1f52b1c4fdfdd41bf1352b
        sha1: 72f4c6cf757e4af0acf000271eec501c06f7a97d
      pool/main/k/kmod/libkmod2_34.2-2_amd64.deb:
        sha256: ee6c50ebac79aa9795e8bf9aa01d94c99984d09d22598c66be0f8ba917b62179
        sha1: 8ad0a77c374d6e58fa17c465e6eaaf4718bd908e
      pool/main/liba/libaio/libaio1t64_0.3.113-8+b1_amd64.deb:
        sha256: 490c8a2d116001a5f3b0a6d7a7aabf6a7b629366590dc5c3f75b078e931dd129
        sha1: 6f53647f1517d5a8a88f8bc709a6b5cd16dfb6c0
      pool/main/libb/libbpf/libbpf1_1.5.0-3_amd64.deb:
        sha256: 04c96ead3024888d80d08c8d08cc8cf4589f4614627acc69519f87ffb5adc1c2
        sha1: 1892fdadd7b362260b6c6aa238dbd6b9ca528c4f
      pool/main/libc/libcap2/libcap2_2.75-10+deb13u1+b3_amd64.deb:
        sha256: 89fc4d34fc7a28ad6f0fcd0c561ab253b9dedf6f77f5a000b47c276c8295bf67
        sha1: cab450ee6b2feeda0ae7073a03abbc719fc7d615
      pool/main/libf/libffi/libffi8_3.4.8-2_amd64.deb:
        sha256: 0ebdc340de33333639c3c63874cd4b15ac2e83dfa1ef3053b7eefaf4919f4f68
        sha1: 4d9e9db02daf74178b6aa6d99b3cc64cc4308a74
      pool/main/libi/libidn2/libidn2-0_2.3.8-2_amd64.deb:
        sha256: 90b039bcdc4578f8e1c4935adf8dbb525e36a164deefdbbb8c45bac347d48278
        sha1: 3c7a11b95bf17674f57763834134ebd4214f87ff
      pool/main/libj/libjpeg-turbo/libjpeg62-turbo_2.1.5-4_amd64.deb:
        sha256: 5504299ad0e3c0a9ca9f962a68a650a040db52f9f416a109e74df48d55601d3f
        sha1: 56bc7cbd9936f62ca59294724011b5bc24bb7540
      pool/main/libn/libnl3/libnl-3-200_3.7.0-2_amd64.deb:
        sha256: ce5c153953016be42def7b105f37d55eae07a9608d1dfe6bcb03cc017fc384cb
        sha1: 4634bfe374a284d489b00a85588d6126113a3983
      pool/main/libn/libnl3/libnl-route-3-200_3.7.0-2_amd64.deb:
        sha256: 1c8c95542688996cff8e954583642b10a3bd78b69954f565fda62144c2bc3897
        sha1: 618fe3526ee1c18ef39f1214b5de3223c151adb5
      pool/main/libp/libpng1.6/libpng16-16t64_1.6.48-1+deb13u6_amd64.deb:
        sha256: 0f8034d1c2547760430c81e8d87e5d6acd533a3493c80cf76dbecd0343b6773c
        sha1: b3b054d25c37bb7d07de592105dc40c1a369c9b7
      pool/main/libs/libseccomp/libseccomp2_2.6.0-2_amd64.deb:
        sha256: 89d5138e05fb6a86b9afd8b54dc0fb4b14f4c27c05e6c5f767c2132bdf808531
        sha1: 24123b32b6afb1f186a31ab8a2175dc438558653
      pool/main/libs/libselinux/libselinux1_3.8.1-1_amd64.deb:
        sha256: 68bb8d32bd8d6d7d2f5952a169db03d1484b46ae1e52abccdec42a19dccea5d5
        sha1: 44b247687c034c8a4142204f0827f7286614b354
      pool/main/libs/libslirp/libslirp0_4.8.0-1+deb13u1_amd64.deb:
        sha256: 6125698173f8be0d0de01ff897a0df3c5e50fb09f70238b26dd6574aaa0934e1
        sha1: 076edc050e9885d59aa50c2357995c273feff413
      pool/main/libt/libtasn1-6/libtasn1-6_4.20.0-2+deb13u1_amd64.deb:
        sha256: 23fec6e06583ce2bad9b2c04c9b485e90440e259b1abf8677cd80d3ce60831ad
        sha1: 16154349d857a93b3e689959b9cb2e72886edeb4
      pool/main/libu/libunistring/libunistring5_1.3-2_amd64.deb:
        sha256: 6dd3490bef06ea1096f32d10766b7e016cf579bfae8451d1b7df15ce05b8aa46
        sha1: 49e3032a7bb85c144d013d237eb8022e499a640c
      pool/main/libu/liburing/liburing2_2.9-1_amd64.deb:
        sha256: 4b589c00c7a51172aace2cb2fb3d3ff32daf86c644023126dcfcaa840cc941ea
        sha1: 33ef25b563c7d80871510357af6092d6887736f8
      pool/main/libz/libzstd/libzstd1_1.5.7+dfsg-1_amd64.deb:
        sha256: 2f6a2aeacfc925eba8b00ac9139bc4bfccf8cacb09eb93de067074b26948eef9
        sha1: 96dbb7ea8dced3367f661f31964693f4919c0f9a
      pool/main/n/ndctl/libdaxctl1_81-1_amd64.deb:
        sha256: 6296eb5c976743ba0defb7a061ef081238ca072cf569c6bb96fd3f9095c58a30
        sha1: 4bdbe8a8f09425023266b758812061a2695d7515
      pool/main/n/ndctl/libndctl6_81-1_amd64.deb:
        sha256: fe60a05d42e61cb9f49a90b872aa5ca569363b13459ee0d405243c37a7de7c93
        sha1: 7221c40660b5172af4f423e6251b220c847468a0
      pool/main/n/nettle/libhogweed6t64_3.10.1-1_amd64.deb:
        sha256: b059ed155115ac09da295322de48ee1ed58ef5fa45edcc9e12ff0e94636ef25f
        sha1: f18c65851945accdac8706a6175eb94dbeb70912
      pool/main/n/nettle/libnettle8t64_3.10.1-1_amd64.deb:
        sha256: 1b03d4a9cd9c8143ba50fe6396f36937e901a317d492d179f4596862c1731cfe
        sha1: 706ed322be3f8c5eaef0fa1e1fc9529e6320e53d
      pool/main/n/numactl/libnuma1_2.0.19-1_amd64.deb:
        sha256: e578583f73f8208564e5035b18aa729c441fc7ecb389c666923552e123f4d655
        sha1: d6313a16cf2abfe78bbc49cd6889c4766cf5f968
      pool/main/o/openssl/libssl3t64_3.5.9-1~deb13u1_amd64.deb:
        sha256: ffefb9af363e0e4592251b2533eb06453c8e470f7772e40263c4b2129251a6d5
        sha1: 774ae73b31deffbc5c60605819dd72fff63499a3
      pool/main/p/p11-kit/libp11-kit0_0.25.5-3_amd64.deb:
        sha256: 784bf2063e166c8bc851a32623b74ebd85c499043a9d57c5bbd64fa63447f45a
        sha1: b04bc908531c41504c4197e2e1dc4fca6e820b4e
      pool/main/p/pcre2/libpcre2-8-0_10.46-1~deb13u3_amd64.deb:
        sha256: e226f661d918f04daf38cdbc4806b7ed7d6ef95c7eb0ade692fc350e31970040
        sha1: 6a9d878c304ba14d6fa2542217fee0559a47b5a9
      pool/main/p/pixman/libpixman-1-0_0.44.0-3_amd64.deb:
        sha256: 3862c87596f6b4b60fc916395fd69aa10af28a875a8e5c081a8cf30ddd120bd6
        sha1: d7440d194dd1142be8833d6167253ed019abd015
      pool/main/p/pmdk/libpmem1_1.13.1-1.1+b1_amd64.deb:
        sha256: 7d972d6958e915ce602e4b90debc6b4b91a01dfea1fe003d0b013756e7d9d863
        sha1: 6b724853b3ad0edf6b187873058b140b5e2630b0
      pool/main/q/qemu/qemu-system-arm_11.1.4+ds-1~bpo13+2_amd64.deb:
        sha256: 88d741ef70e84df1caa32f2b1ea5ee70cce46d4553f9be2cba9a0b511ded12c7
        sha1: 30263bcd78d6f1ce852645a34d253a4159db7b20
      pool/main/r/rdma-core/libibverbs1_56.1-1_amd64.deb:
        sha256: 4c3b889607586e6328964a5f98e01ef01daa415be24334d743d6654aab4c47a4
        sha1: da9c18b3101ef181e22c9a25093b2b011958f186
      pool/main/r/rdma-core/librdmacm1t64_56.1-1_amd64.deb:
        sha256: 5b56911725905b8e2a8389c99416ca078395c4ca8ce0d516bc758d5be0134687
        sha1: 98db477969cbcbf373c3661624b4c5140cb25626
      pool/main/s/systemd/libudev1_257.13-1~deb13u1_amd64.deb:
        sha256: 5d41c284f5a93b05bc7d648b61a02dd2bb9ff05b2261ad1a8b7d96044a0cfa88
        sha1: f47bf0f66480e70f4b275c7225cb613b01829d85
      pool/main/u/util-linux/libblkid1_2.41.5-0+deb13u1_amd64.deb:
        sha256: 81535f3c2c0efc732965907c8749103a0a26377c761622c9ce39b4c92dcde52f
        sha1: 2576fd907b3502179ca736a3cb96084968eb5102
      pool/main/u/util-linux/libmount1_2.41.5-0+deb13u1_amd64.deb:
        sha256: 6d00f45f2e80e078e906e3eedecd3ba6913e39fef49bff361ee583f17f00ec05
        sha1: 574196150b9243dafa15c6ef28e0835ead7c5224
      pool/main/u/util-linux/libuuid1_2.41.5-0+deb13u1_amd64.deb:
        sha256: c1bf4c4c3ff48c57fabf93307dfb56996b60cfa33927afc4158b5db36fb2721e
        sha1: 59c556eefa32e87800008ee0b568fa8e8ae36412
      pool/main/v/vdeplug4/libvdeplug2t64_4.0.1-5.1+b1_amd64.deb:
        sha256: 01291e2c8e28e91eac6b59c983a3a44e29ad0ddb8622699fbb84cbd5f26334a4
        sha1: ed5797a12c51cbc48d6860853bfd1af191faffc7
      pool/main/z/zlib/zlib1g_1.3.dfsg+really1.3.1-1+deb13u1_amd64.deb:
        sha256: 8c27c342230503b73dfde629642c3b352e87b554e06d60cf58772f236a305ceb
        sha1: d2eca18b98f94b9179c90e09da4760a27ad1e107
