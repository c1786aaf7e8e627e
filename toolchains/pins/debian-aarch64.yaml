# Debian's packages for aarch64 hosts. Written by scripts/pin_tools.py.
format: 1
tools:
  ccache:
    version: 4.11.2
    packages:
      pool/main/c/ccache/ccache_4.11.2-2_arm64.deb:
        sha256: 668adcf17218750ebebe6e6ce071a660628f5a6a60fcf86900bec9424f17a8a8
        sha1: 64274df3b729280f48dc2cb9278fa85d46cfd731
      pool/main/f/fmtlib/libfmt10_10.1.1+ds1-4_arm64.deb:
        sha256: e10e3f745fb3cb517f67c76fe4ed8476e6efb4ab28a8e8640e4e6d634bdb8ae0
        sha1: cb3857e5e72420728c2639a496e95e13abc42d20
      pool/main/g/gcc-14/libgcc-s1_14.2.0-19_arm64.deb:
        sha256: 1108bc87879833d6d9a145f22a4a15cddb34e065b4b5f4b97bee586adbac2851
        sha1: 8f3629cf95590aa5492ea87bbfd3ae785c99ebf3
      pool/main/g/gcc-14/libstdc++6_14.2.0-19_arm64.deb:
        sha256: 6669b0c52a2e7c6af9adfdabce3ff6e286065cdfbc7b85280862b5f799daebee
        sha1: 4582e5523e677deab65d98eae40f56372f6dc456
      pool/main/g/glibc/libc6_2.41-12+deb13u5_arm64.deb:
        sha256: 0966fc3da1a26cc57647c68b5736f791b6e7eb498173a7993f63b6c89b4ed4f5
        sha1: 0211eeeed5b5ca90c8c47ed06e22e557a82795d2
      pool/main/h/hiredis/libhiredis1.1.0_1.2.0-6+b3_arm64.deb:
        sha256: e9ca6df21fb5e4234c8bbf994ce72ad41cc25d265b2e09dbf478dc5f0d20ce71
        sha1: 4d68a1217bfccfdd8e54036001ed853bc1a05670
      pool/main/libz/libzstd/libzstd1_1.5.7+dfsg-1_arm64.deb:
        sha256: 924540bd59fdbfa77a0604360efdaca54411a43daf11c7e002a3c64791b67448
        sha1: fb2129135f3cc38e40faa0d7cdc7bc0048955075
      pool/main/x/xxhash/libxxhash0_0.8.3-2_arm64.deb:
        sha256: 66665776740ced6c5ddcb48a89a92b056d0dcb13851e1ff573d2b99b766e5c6c
        sha1: fc71b4e0ff57a4cc795bbf422485cdf390471c3f
  dtc:
    version: 1.7.2
    packages:
      pool/main/d/device-tree-compiler/device-tree-compiler_1.7.2-2+b1_arm64.deb:
        sha256: 231b254d0233ea3e613fdfcd9a866cd80cab80c270143de9191ac4064a9058ed
        sha1: db12ee2c4c077aa591a21a49086b57f061049a60
      pool/main/g/glibc/libc6_2.41-12+deb13u5_arm64.deb:
        sha256: 0966fc3da1a26cc57647c68b5736f791b6e7eb498173a7993f63b6c89b4ed4f5
        sha1: 0211eeeed5b5ca90c8c47ed06e22e557a82795d2
      pool/main/liby/libyaml/libyaml-0-2_0.2.5-2_arm64.deb:
        sha256: c81500b4c93e29ac28cdded7ec5bf9950c75f8c76c386669ccb6fb854c4daf72
        sha1: e9938f6d799596cd5b79fc0a93377008a9832b3f
  pkg-config:
    version: 0.29.2
    packages:
      pool/main/g/glib2.0/libglib2.0-0_2.66.8-1+deb11u4_arm64.deb:
        sha256: 6acd43e7296d0f1baceb582bf323fffa6ce4d428f6ee88d9ebc0a45d9001a399
        sha1: 9c37be0bc755a50863f8ca97b09d764e772a9520
      pool/main/g/glibc/libc6_2.31-13+deb11u11_arm64.deb:
        sha256: baaa9aa184e2f21738c5819055e6740cc5b22f198e3f416e33f82b40ff6933d8
        sha1: 6c1252c2a72ea873bcd2835dd51ec2db6c5104de
      pool/main/p/pcre3/libpcre3_8.39-13_arm64.deb:
        sha256: 21cac4064a41dbc354295c437f37bf623f9004513a97a6fa030248566aa986e9
        sha1: 1c64294314e5965ac8e9d1ea83d3b02814f68f68
      pool/main/p/pkg-config/pkg-config_0.29.2-1_arm64.deb:
        sha256: 074d64f7a6bb5fb9139661aea20815438d8ffe8d7bb44b7c3f58e220c153fdbd
        sha1: 49f65ed4721d0e8cc9e04150abaff5badd9a63bf
  qemu-system:
    version: 11.1.4
    packages:
      pool/main/c/capstone/libcapstone5_5.0.7-1~deb13u1_arm64.deb:
        sha256: de12f48b02fdbfe33793fd5c47cf97f413e934fe0b303fa162c388958a3c6f36
        sha1: 2f5c67445da9b3d63c98575a97da55c1a30fe0af
      pool/main/c/cyrus-sasl2/libsasl2-2_2.1.28+dfsg1-9_arm64.deb:
        sha256: 6431628c62524c8397255c1c4a7c7ef63661b801f3be9a59ad41e7a2e46e6210
        sha1: f4d51b39388744bebe4397b78f9e2f1f9f9827fc
      pool/main/d/device-tree-compiler/libfdt1_1.7.2-2+b1_arm64.deb:
        sha256: 43b3435ff8d67a3cbd91f88bdeffcb147f7f5da61fba50cf004505f03025ae1e
        sha1: 6da56c583f1f97c4e5d420b1c0ae2b0dc5327dc9
      pool/main/e/elfutils/libelf1t64_0.192-4_arm64.deb:
        sha256: 815b4265c7d6c89c5bbad456bdeed7af893da6912c9d16cf4c581001927c0e37
        sha1: 6a922586b1be17b60dfc6190e91446ffd46a82c7
      pool/main/f/fuse3/libfuse3-4_3.17.2-3_arm64.deb:
        sha256: 66793b6b9a559e95a5ff853cbbff337076ef900c4b0d927f57fd986b3b1bea09
        sha1: 0dd8af849bc7bb0d87672b89dd65c7d046503778
      pool/main/g/gcc-14/libatomic1_14.2.0-19_arm64.deb:
        sha256: 7ccff90234484bf21ae5ecb79d25b6a84b2f4038f65dd139085b2e3a937cd8dc
        sha1: 1c253948664b91d1351b0fe793a8528d75369561
      pool/main/g/glib2.0/libglib2.0-0t64_2.84.4-3~deb13u5_arm64.deb:
        sha256: d446f0ea85fb9dc411219ce861e59e5eabe1981c796918771a7d2aa97cc72481
        sha1: f03f8c72728bd9bb77e96e90d7171e695ea079f1
      pool/main/g/glibc/libc6_2.41-12+deb13u5_arm64.deb:
        sha256: 0966fc3da1a26cc57647c68b5736f791b6e7eb498173a7993f63b6c89b4ed4f5
        sha1: 0211eeeed5b5ca90c8c47ed06e22e557a82795d2
      pool/main/g/gmp/libgmp10_6.3.0+dfsg-3_arm64.deb:
        sha256: a27bbc27f119161ea9702c8dd66f54131cdf0d2ca73000f50ea91ef2fdfef0fb
        sha1: a83ac683df04ef61869b581222c88731009d2028
      pool/main/g/gnutls28/libgnutls30t64_3.8.9-3+deb13u4_arm64.deb:
        sha256: 337ef41ab360015d051d6a07f85f8aa6706b35712e3dea23157eba9c902196e2
        sha1: cd179066d4266a1c6c26038dcc8c1133186a9a07
      pool/main/k/kmod/libkmod2_34.2-2_arm64.deb:
        sha256: 01d2bf4ead7f6da5aca7f1ecc108cbe858a349ca55368742ead758fa7383e10a
        sha1: b226ee21bf9dea7d1033e524c6ad2f385cc03639
      pool/main/liba/libaio/libaio1t64_0.3.113-8+b1_arm64.deb:
        sha256: 733b961bd2b6f1b644f14681ee57ce353e2854e21e49e445e3ae250e585c7301
        sha1: 3d172fedd15faff3ce9f6858b446923dc85e7f27
      pool/main/libb/libbpf/libbpf1_1.5.0-3_arm64.deb:
        sha256: 1ca7f600fb8e723a41d6b8220370a6e441f91a1ac513cd59cfeaf4eb2f5136ec
        sha1: ba658524cb09b86420860a52b5f42a3c54a145f5
      pool/main/libc/libcap2/libcap2_2.75-10+deb13u1+b3_arm64.deb:
        sha256: 863aa5b9cdf6f80010b48982d4639126b09a89eeef2c0c5c7be226297c811581
        sha1: 2f11f716354a7ab401a65d0779de2579965dca5d
      pool/main/libf/libffi/libffi8_3.4.8-2_arm64.deb:
        sha256: d84a783b818f2386627604e64b793eb4ac5bb9ea1ba321a194a1c9c82fe09a01
        sha1: 4c9a0dae1e87367e6794583e71d9bac024e71ac7
      pool/main/libi/libidn2/libidn2-0_2.3.8-2_arm64.deb:
        sha256: d2e5cef812f15db1eeb35f0a193158ee102a9e94284036c0e293521f2761d2d7
        sha1: 9ee3325aae6efd56bd85e55eb6d8968e8fcda1bc
      pool/main/libj/libjpeg-turbo/libjpeg62-turbo_2.1.5-4_arm64.deb:
        sha256: e4989073bb0bac8a6ec043c7adb80e1dfe601d8552233da48bb24ab45d1a1d4a
        sha1: f1b51df93dc6344f4cb30d3cb7e0984aedbb2b36
      pool/main/libn/libnl3/libnl-3-200_3.7.0-2_arm64.deb:
        sha256: 0489548a052d64b1acf7f61b0f08fd2da954b6fd6b9c729a4e740d7d39652d00
        sha1: 57b84a2618848dc5ca7bf86ca32e8ba2ccc2ae09
      pool/main/libn/libnl3/libnl-route-3-200_3.7.0-2_arm64.deb:
        sha256: 86cd5b58c83cd70a834625f112a6c30da249bb842c4ac4daa44fd4c08298b7be
        sha1: c88f58977874f505378739f8b129fdded25aa154
      pool/main/libp/libpng1.6/libpng16-16t64_1.6.48-1+deb13u6_arm64.deb:
        sha256: 57177299a638e30032a7191cc32a1b25fe4de7565164d770685d6d7f56771317
        sha1: 8dd9e06ee1100a26770a77ef9cbd6ed27d67d221
      pool/main/libs/libseccomp/libseccomp2_2.6.0-2_arm64.deb:
        sha256: 013d0af0444177960d5899f4673e35d492f31edfc40cb8d5a82bb56147ab2e35
        sha1: 619e147ea8a187a6b091eca36a868b5db6e605a9
      pool/main/libs/libselinux/libselinux1_3.8.1-1_arm64.deb:
        sha256: fc13da4c7783b8f4361d92ef1045931f298d1b0ac78ed1a85c2232615f49fc6f
        sha1: fb4a4673feba6e9418143e9bf3f43743f94bb494
      pool/main/libs/libslirp/libslirp0_4.8.0-1+deb13u1_arm64.deb:
        sha256: e02a43a6d199ff9163da97e5037c132701514144130ca0ac1aaa19254ab1ce3d
        sha1: 110ecbd5d93d7ee1859c351955364274c15de259
      pool/main/libt/libtasn1-6/libtasn1-6_4.20.0-2+deb13u1_arm64.deb:
        sha256: e421da949cd26245f24c594265d6a01900b5e060e80793f68b977f7bfaa009ef
        sha1: 2cb2efefcc23a14be23a188f9f31e172c60ce261
      pool/main/libu/libunistring/libunistring5_1.3-2_arm64.deb:
        sha256: 4847467a0e47039837895e88f5a99a4a86a3d8266be40c3c896fc7c10d552dc7
        sha1: 1fa10cb479bb203c4e004130ddfdfd8fa3258724
      pool/main/libu/liburing/liburing2_2.9-1_arm64.deb:
        sha256: 523dfbe829acf3aeae6df81528426a75995944923fd6bd35f6ccd0332034c713
        sha1: d7c55422c2a8682fda35ce227c88b2cea97e96a0
      pool/main/libz/libzstd/libzstd1_1.5.7+dfsg-1_arm64.deb:
        sha256: 924540bd59fdbfa77a0604360efdaca54411a43daf11c7e002a3c64791b67448
        sha1: fb2129135f3cc38e40faa0d7cdc7bc0048955075
      pool/main/n/ndctl/libdaxctl1_81-1_arm64.deb:
        sha256: 9973ae7ade146965a32d131646894d7cdd0eec36449bd18c01b4deb4f2d46afc
        sha1: 2ed25adff2f12743ab0618a7bff06c293af5bd62
      pool/main/n/ndctl/libndctl6_81-1_arm64.deb:
        sha256: 6a265b5b9a440ae5094d147acd1c47387736e24d16492d95b9d727727503c137
        sha1: 46988a5f2295b8cac4320723b6d16bfae9859e4a
      pool/main/n/nettle/libhogweed6t64_3.10.1-1_arm64.deb:
        sha256: cb92d5a51c4fd6c7b7cbb62aaa60c7af830d0bea5b410fb1f47ee685e26944d1
        sha1: e6f5e29df343af123b6c0c1cffe57858d2c4cd0c
      pool/main/n/nettle/libnettle8t64_3.10.1-1_arm64.deb:
        sha256: 16107ce5a7b522da021fa8aba42d42af9c5e90ddabfcda3710aff6ea95808ee0
        sha1: 4cfc08ba3e0c52f6c4e89a8cbc9b9298e5d04a49
      pool/main/n/numactl/libnuma1_2.0.19-1_arm64.deb:
        sha256: 23bd0d4ecdc8cb44438791c10aab969bc9eb11a4b635aae573376c4e23994ff5
        sha1: 7dbd3f22d035491b4512c40a2e8f04ffa51b405a
      pool/main/o/openssl/libssl3t64_3.5.9-1~deb13u1_arm64.deb:
        sha256: 18edc2b123e8e81efcc14ea5502454b4505285aa9d3325c22315e9304acb25ca
        sha1: a4864524fcbe219fa7f98f99ff3965677c28a3c7
      pool/main/p/p11-kit/libp11-kit0_0.25.5-3_arm64.deb:
        sha256: 78bfc746e68a5217e845f488f69100ed89d10c8886fbd3ffce937acb6a7d88fb
        sha1: 004d7654aee74c5b3f4944cd8996657bbd4487ec
      pool/main/p/pcre2/libpcre2-8-0_10.46-1~deb13u3_arm64.deb:
        sha256: 1a02b7129990690ea095fd35d7ace6853742923d158019e1fb4ef27efd2c51a7
        sha1: 278de97d430c18fce681d027ecd0b3b13fb667ef
      pool/main/p/pixman/libpixman-1-0_0.44.0-3_arm64.deb:
        sha256: b502cd8b1ece222f42b44c42c33a300d84152c20089660167b9422ad2ebb6132
        sha1: 27ea3a1ea6b1e8a07714747bb0a984f1bf72e478
      pool/main/p/pmdk/libpmem1_1.13.1-1.1+b1_arm64.deb:
        sha256: 6fb4d7569f301d279211f0bc53cda7c21324aec7f2b7e4c8ed30928bbeb88384
        sha1: fbaaaf38cad78d8939a5c1a44efa0b1603166712
      pool/main/q/qemu/qemu-system-arm_11.1.4+ds-1~bpo13+2_arm64.deb:
        sha256: 8a4bc1d2e59d83f7c25e09a5907e9ed2cba3dcb718e3e74a6d49652bb4f7f266
        sha1: e29c16050127e04fc5ed0931d60885eba0601af8
      pool/main/r/rdma-core/libibverbs1_56.1-1_arm64.deb:
        sha256: c3c57dcc2d4bf2ac2d73a4c93da3d0939198ad6f1de80f10b60b9042d33cbe54
        sha1: efc951670bbbe31f861b4765a4ba31ab443b1296
      pool/main/r/rdma-core/librdmacm1t64_56.1-1_arm64.deb:
        sha256: 5e60c3b1ae5f0ac3e68afcf1af6531bd8da6b255f6703de42af5a53f5c3153ad
        sha1: 69e71f958852d8dedbceab92f4f8a06f86bc8da3
      pool/main/s/systemd/libudev1_257.13-1~deb13u1_arm64.deb:
        sha256: 459b1c9c17cc3c586e90d13d2a991715d498c6eed6c046cabf321021167bc380
        sha1: 8cd4ebb59c350a4214d6e45398cbe3b558940ab2
      pool/main/u/util-linux/libblkid1_2.41.5-0+deb13u1_arm64.deb:
        sha256: d7d122b4c7a0a8ae6135a1687c9c4ce80a88f9e498c01998f634dd32caab9016
        sha1: 9f696b0017a347f60e6fad4e19865012a4219e94
      pool/main/u/util-linux/libmount1_2.41.5-0+deb13u1_arm64.deb:
        sha256: 14e2d555459f3c0b1442bb49dd2d266ea202a003198c86f65508a1dbfaa18732
        sha1: be681b8a439475a222cf782d1ad6e8ba88adc0d7
      pool/main/u/util-linux/libuuid1_2.41.5-0+deb13u1_arm64.deb:
        sha256: 448ad6b190184dbff24508ef2eda88bd737a5ffc0f9750eb779fcf9885292bea
        sha1: 1ad299a5af2ee4ca4fbfafaf32cc83b09bf937c7
      pool/main/v/vdeplug4/libvdeplug2t64_4.0.1-5.1+b1_arm64.deb:
        sha256: 6651077e2156305d3151d57756b6072086a8ee3dbce405b11063ea9f78cf8768
        sha1: ea9d20edabd94afd5404bf3f0956b0204750a21f
      pool/main/z/zlib/zlib1g_1.3.dfsg+really1.3.1-1+deb13u1_arm64.deb:
        sha256: 0e41b3d7ad8ad7fcd36dd4d61ca91a70018478fc4af652e044f4be770784ddff
        sha1: 3ba1e9072e91c9d9034c778b94c58e40047ac566
  qemu-user:
    version: '7.2'
    packages:
      pool/main/c/capstone/libcapstone4_4.0.2-5_arm64.deb:
        sha256: 80f8a46aeb0ac7f9f7b355729ba571a58aed31b98d0dbcba634f80c7b49d2663
        sha1: 4cba50d7df3d3b74fd50a06cfeda2b2ad4a3a62d
      pool/main/g/gcc-12/libgcc-s1_12.2.0-14+deb12u1_arm64.deb:
        sha256: 576926b283613db80168ddf76380a3bd877602778cf0d226caa7bfbfa71eacf3
        sha1: 6534755fbb89e7bd0ef86c53fce6f34b4f7bfbd4
      pool/main/g/glib2.0/libglib2.0-0_2.74.6-2+deb12u9_arm64.deb:
        sha256: 61d92fffada7e27fc0ed9d23e047b45bca3b2e3bfe1a918f4ec16559282859f4
        sha1: fb908b232c6610cacfc9b0d7663299fbe8e3c715
      pool/main/g/glibc/libc6_2.36-9+deb12u14_arm64.deb:
        sha256: 01f4330719fd4f65580e16ea5a0527f372fca750e8f588d26deaf09f2d3b1cf4
        sha1: 85af57bf1f9fa075163e51c99d9536154c21ab7e
      pool/main/g/gmp/libgmp10_6.2.1+dfsg1-1.1_arm64.deb:
        sha256: 9906387c1dd806518c915bd8616d072c741061d7fa26b222e52763456060b31a
        sha1: fe0509224b72cf840eb6594ad79df3956859cf56
      pool/main/g/gnutls28/libgnutls30_3.7.9-2+deb12u7_arm64.deb:
        sha256: 84f7f70084c9179d6670f4a6ebdf32adc36c6e4741a3a118104377e18cfa977f
        sha1: 112239069796c34df5eb51c550a0ce2aeef674fb
      pool/main/libf/libffi/libffi8_3.4.4-1_arm64.deb:
        sha256: 80b5c36177dc0e29d531c7eddbed3cc7355cb490e49f8cfa5959572d161f27b3
        sha1: a5ce35162ad4207f87b4b53308be802395af31e5
      pool/main/libi/libidn2/libidn2-0_2.3.3-1+b1_arm64.deb:
        sha256: 12a3efc056671bf1c1bed4c3444c2559c8d5e0c158a13316fc728f263b83ddc4
        sha1: 50ec83fa6fd781a0e361a1f9968084e7954377a1
      pool/main/libt/libtasn1-6/libtasn1-6_4.19.0-2+deb12u1_arm64.deb:
        sha256: 7e80513007e8a71b5e737d3307dedbb06712f9cfed05ec2fad6fc00de460cc5f
        sha1: 4909b2ff94f35afc83f2f0b31bee6fb9a2386212
      pool/main/libu/libunistring/libunistring2_1.0-2_arm64.deb:
        sha256: 05b0b7700bfe269ff7af61f45e92055d7ef4c532c9584e4e2a352cf0bd4de5b1
        sha1: 47ab27e7e4beff922211ba202c5470b1059e31e9
      pool/main/libu/liburing/liburing2_2.3-3_arm64.deb:
        sha256: 840486327052df397d78966e9d65d35404cfe0c1eaa2953842cffba427f8ffdf
        sha1: bf16d42d20c960a14418b9df2760d3f17ec8db3e
      pool/main/n/nettle/libhogweed6_3.8.1-2_arm64.deb:
        sha256: e653a1a7e5a44be0f7b6443dc6ac865d2504e49149660fc253655245965e157f
        sha1: 42ac51c7109ebc7647ba80f89f124f42912fcf16
      pool/main/n/nettle/libnettle8_3.8.1-2_arm64.deb:
        sha256: c945ff210df69cf7b95e935b8fa936e81c1c1f475355e3d5db83510b174f0cd6
        sha1: 9ebb3a232cb660c8c5f097c54794f1f97200b3a1
      pool/main/n/numactl/libnuma1_2.0.16-1_arm64.deb:
        sha256: b4ed2547f387eb2e97d13c0b423b034d2a4d052b2131dfe043e45a84915452c5
        sha1: 331324872c64f546051ec2da5c38e2e62ee7fd9b
      pool/main/p/p11-kit/libp11-kit0_0.24.1-2_arm64.deb:
        sha256: d1f1f55023e9fc085b9ebfc9c4113d2d2dab2dc6b81a337f274b75c95ad8dc0a
        sha1: d7b5c91a1e9480139cbfd8c85d9e0b0d42716c7b
      pool/main/p/pcre2/libpcre2-8-0_10.42-1_arm64.deb:
        sha256: b2448d0a8a3db7fbeac231e7ef93811346c1fb5f96ccf6f631701d8a4eb39206
        sha1: 74eda827ead531d9ac93414aa1e31f63f6d99869
      pool/main/q/qemu/qemu-user_7.2+dfsg-7+deb12u18+b3_arm64.deb:
        sha256: 5b431289944318d7b8dc7a050eabd443616bdde6c44cb643c06fc83f8de13a7b
        sha1: a3422b6a15a09d16ee5c5a0795e7c78c42c81a43
      pool/main/z/zlib/zlib1g_1.2.13.dfsg-1_arm64.deb:
        sha256: 52b8b8a145bbe1956bba82034f77022cbef0c3d0885c9e32d9817a7932fe1913
        sha1: 3c33d36bd1ec4aedbf4a96334335bd671c204c2f
  rust:
    version: 1.96.0
    packages:
      pool/main/b/brotli/libbrotli1_1.1.0-2+deb13u1_arm64.deb:
        sha256: a8caceeddd3a407888234ef488e0a773299e05fac703c8695166a0a9bc86587f
        sha1: 67c1797ab7da58ed6a2cd694ba8c250a53fd382a
      pool/main/c/curl/libcurl4t64_8.14.1-2+deb13u7_arm64.deb:
        sha256: 264718feb6d2466fff82da4dd783a1f221ae73031fbda7a9e398cc5861fd2303
        sha1: 9f2369f563565bb853e9eaa45e618e78e7d8639e
      pool/main/c/cyrus-sasl2/libsasl2-2_2.1.28+dfsg1-9_arm64.deb:
        sha256: 6431628c62524c8397255c1c4a7c7ef63661b801f3be9a59ad41e7a2e46e6210
        sha1: f4d51b39388744bebe4397b78f9e2f1f9f9827fc
      pool/main/e/e2fsprogs/libcom-err2_1.47.2-3+b12_arm64.deb:
        sha256: 1acba7e14a17a3f4b8008454e1a75840a5cdff4259d3c1d369092d82089ea0d8
        sha1: 2e84eee074d761fce690376c1cf7e052fca6c3e6
      pool/main/g/gcc-14/libgcc-s1_14.2.0-19_arm64.deb:
        sha256: 1108bc87879833d6d9a145f22a4a15cddb34e065b4b5f4b97bee586adbac2851
        sha1: 8f3629cf95590aa5492ea87bbfd3ae785c99ebf3
      pool/main/g/gcc-14/libstdc++6_14.2.0-19_arm64.deb:
        sha256: 6669b0c52a2e7c6af9adfdabce3ff6e286065cdfbc7b85280862b5f799daebee
        sha1: 4582e5523e677deab65d98eae40f56372f6dc456
      pool/main/g/glibc/libc6_2.41-12+deb13u5_arm64.deb:
        sha256: 0966fc3da1a26cc57647c68b5736f791b6e7eb498173a7993f63b6c89b4ed4f5
        sha1: 0211eeeed5b5ca90c8c47ed06e22e557a82795d2
      pool/main/g/gmp/libgmp10_6.3.0+dfsg-3_arm64.deb:
        sha256: a27bbc27f119161ea9702c8dd66f54131cdf0d2ca73000f50ea91ef2fdfef0fb
        sha1: a83ac683df04ef61869b581222c88731009d2028
      pool/main/g/gnutls28/libgnutls30t64_3.8.9-3+deb13u4_arm64.deb:
        sha256: 337ef41ab360015d051d6a07f85f8aa6706b35712e3dea23157eba9c902196e2
        sha1: cd179066d4266a1c6c26038dcc8c1133186a9a07
      pool/main/h/http-parser/libhttp-parser2.9_2.9.4-6+b2_arm64.deb:
        sha256: b83c393474812e969b6eb8847e2d8a6210f0f5708c21f5e9b94971127f0bdae4
        sha1: b15a0d533bbb1942567a0e1f9f2c41ed503be970
      pool/main/k/keyutils/libkeyutils1_1.6.3-6_arm64.deb:
        sha256: 5e680f317a6613161986417fb3ed63007c9228343f5ac2348551b103cc7fd7b4
        sha1: bcb2ef3b92a9a8dd5652b73efa8b1beeb5e07d0a
      pool/main/k/krb5/libgssapi-krb5-2_1.21.3-5+deb13u1_arm64.deb:
        sha256: 70803e8f5b9dd0a7167671bdd0b3cd05642384c1fc49e8270d340d85bf6c7d4c
        sha1: a2f753f9acabb068db86ee66db359a6bd3752aba
      pool/main/k/krb5/libk5crypto3_1.21.3-5+deb13u1_arm64.deb:
        sha256: 2453e8d4fa3b91b868d5bc10e84a15ad9c7bc4e4cb49379cb1f560bdce50db4a
        sha1: d747ad6e5b95660c1ca90228b55886aa814a51db
      pool/main/k/krb5/libkrb5-3_1.21.3-5+deb13u1_arm64.deb:
        sha256: 1f5c46480abf894f662d894696c8a6c6510c2b20616cd453e88b27b11d3be25d
        sha1: 31362ffd7d1d1733ff3dcd0f9c8707e8541eff27
      pool/main/k/krb5/libkrb5support0_1.21.3-5+deb13u1_arm64.deb:
        sha256: 6381bcb54e58854f9ebac2dfa580c3d6112d01b4ca3f725e7263b9374f79608e
        sha1: 0eddb1b8b65c0b07c31fd32c0cdf69bbc0dc5c0a
      pool/main/l/llvm-toolchain-22/libllvm22_22.1.8-1~deb13u5_arm64.deb:
        sha256: 72d9f9f9a9fa15bb705b4e2a06306fc57b1bd7dead7c1228ee54e5ab0d074992
        sha1: 52bf59606ed289678d4b727e7aa6d597b58386f6
      pool/main/libb/libbsd/libbsd0_0.12.2-2_arm64.deb:
        sha256: 6827c1b3ad8dcbf3478803f9150359433e3376a3bde01c4503888a22eb3924e3
        sha1: bf9e11cc725cba043e9bc68835837aa9deaf746c
      pool/main/libe/libedit/libedit2_3.1-20250104-1_arm64.deb:
        sha256: 496c31df89fac9cb7e98102fcc21daf887376dcd9914f6322c86dd5bd4360ff1
        sha1: 15b1682c4cc74efa277bd7f8793a26f17ed48f24
      pool/main/libf/libffi/libffi8_3.4.8-2_arm64.deb:
        sha256: d84a783b818f2386627604e64b793eb4ac5bb9ea1ba321a194a1c9c82fe09a01
        sha1: 4c9a0dae1e87367e6794583e71d9bac024e71ac7
      pool/main/libg/libgit2/libgit2-1.9_1.9.0+ds-2+deb13u1_arm64.deb:
        sha256: 067cf8d040b279c244ce9c9e4b5aa112e628b643dbccb60caa595d91414c4bdf
        sha1: 2a57b77742117f544eb010f94ff460b724c880a8
      pool/main/libi/libidn2/libidn2-0_2.3.8-2_arm64.deb:
        sha256: d2e5cef812f15db1eeb35f0a193158ee102a9e94284036c0e293521f2761d2d7
        sha1: 9ee3325aae6efd56bd85e55eb6d8968e8fcda1bc
      pool/main/libm/libmd/libmd0_1.1.0-2+b1_arm64.deb:
        sha256: 772e86842fd3fa1816a0cfee4833a73996aaa550461491543b886b9c8f999052
        sha1: 8116ea5ad4527d00e5555b62a35aae2869ebd51c
      pool/main/libp/libpsl/libpsl5t64_0.21.2-1.1+b1_arm64.deb:
        sha256: 7ea03d8a7d16edce7b1b1e94980c058c0f1fb3c595eb9154b0e8590d0e7f75af
        sha1: e2dd263921705bcc2d84ddd13e6c719223630a4b
      pool/main/libs/libssh2/libssh2-1t64_1.11.1-1+deb13u2_arm64.deb:
        sha256: 245565f4ce5493d67a3c54e26bc3d9cf28b1b70eeb912de7cda61af52268017d
        sha1: cab9e9d683b356819226c760882fc18b5b639a93
      pool/main/libt/libtasn1-6/libtasn1-6_4.20.0-2+deb13u1_arm64.deb:
        sha256: e421da949cd26245f24c594265d6a01900b5e060e80793f68b977f7bfaa009ef
        sha1: 2cb2efefcc23a14be23a188f9f31e172c60ce261
      pool/main/libu/libunistring/libunistring5_1.3-2_arm64.deb:
        sha256: 4847467a0e47039837895e88f5a99a4a86a3d8266be40c3c896fc7c10d552dc7
        sha1: 1fa10cb479bb203c4e004130ddfdfd8fa3258724
      pool/main/libx/libxml2/libxml2_2.12.7+dfsg+really2.9.14-2.1+deb13u3_arm64.deb:
        sha256: a66b9c960acef8ed9653223cbd00b155a92ebb758ea13a788c41609246c23bc7
        sha1: 2134e5dafdd15479196fd07e3362c3d3424832da
      pool/main/libz/libzstd/libzstd1_1.5.7+dfsg-1_arm64.deb:
        sha256: 924540bd59fdbfa77a0604360efdaca54411a43daf11c7e002a3c64791b67448
        sha1: fb2129135f3cc38e40faa0d7cdc7bc0048955075
      pool/main/m/mbedtls/libmbedcrypto16_3.6.6-0.1~deb13u1_arm64.deb:
        sha256: 5b30446d96fac946849bfc74c67c85b0d30c1f760eea0bd08a2ee14956f304c7
        sha1: 3e875821125f881fb521af5c5059ff7df1e82a22
      pool/main/m/mbedtls/libmbedtls21_3.6.6-0.1~deb13u1_arm64.deb:
        sha256: 8a7d2124f53a7162f309f5fe7a882b885884e0dd0fb95ba3da7170e4a72005e8
        sha1: 474b04708a8c00ae755dca614af8f6e016b945b2
      pool/main/m/mbedtls/libmbedx509-7_3.6.6-0.1~deb13u1_arm64.deb:
        sha256: e3650fb2652a32e415d2518811b76b57056c07680eef868ba84313997c5b03cf
        sha1: 48ac579e4b6d2560073fc6671dd2648691354e03
      pool/main/n/ncurses/libtinfo6_6.5+20250216-2_arm64.deb:
        sha256: 2a747f7fff3c2347c357387a7133df997410f07ba1b1df1a1461a97bd7fbc2fc
        sha1: 50dda313e588973a1657f81fce4cbb1d3b000055
      pool/main/n/nettle/libhogweed6t64_3.10.1-1_arm64.deb:
        sha256: cb92d5a51c4fd6c7b7cbb62aaa60c7af830d0bea5b410fb1f47ee685e26944d1
        sha1: e6f5e29df343af123b6c0c1cffe57858d2c4cd0c
      pool/main/n/nettle/libnettle8t64_3.10.1-1_arm64.deb:
        sha256: 16107ce5a7b522da021fa8aba42d42af9c5e90ddabfcda3710aff6ea95808ee0
        sha1: 4cfc08ba3e0c52f6c4e89a8cbc9b9298e5d04a49
      pool/main/n/nghttp2/libnghttp2-14_1.64.0-1.1+deb13u2_arm64.deb:
        sha256: 968f022ccb34f89c7ac4df0567b4d916f05f9235ad39fe2cf1ab6a12bacf5d80
        sha1: 6c529ea056238024520bfaeb480bb3e67398e9d7
      pool/main/n/nghttp3/libnghttp3-9_1.8.0-1_arm64.deb:
        sha256: 26bfb8d1bead043f57d95663bab02f7611e7078fb7cf71383fa480c4b4c24d81
        sha1: 49fc3e3b40589d073a3ff868bb451efd40b45562
      pool/main/o/openldap/libldap2_2.6.10+dfsg-1_arm64.deb:
        sha256: 38fae6af20d41e4b0a8ea1b96d0b81a7a5551a61595bc866c9af870eadfdf1bd
        sha1: 429adcc30fcd80af242e094a7c35387fe9dfea94
      pool/main/o/openssl/libssl3t64_3.5.9-1~deb13u1_arm64.deb:
        sha256: 18edc2b123e8e81efcc14ea5502454b4505285aa9d3325c22315e9304acb25ca
        sha1: a4864524fcbe219fa7f98f99ff3965677c28a3c7
      pool/main/p/p11-kit/libp11-kit0_0.25.5-3_arm64.deb:
        sha256: 78bfc746e68a5217e845f488f69100ed89d10c8886fbd3ffce937acb6a7d88fb
        sha1: 004d7654aee74c5b3f4944cd8996657bbd4487ec
      pool/main/p/pcre2/libpcre2-8-0_10.46-1~deb13u3_arm64.deb:
        sha256: 1a02b7129990690ea095fd35d7ace6853742923d158019e1fb4ef27efd2c51a7
        sha1: 278de97d430c18fce681d027ecd0b3b13fb667ef
      pool/main/r/rtmpdump/librtmp1_2.4+20151223.gitfa8646d.1-2+b5_arm64.deb:
        sha256: 20d52d20c4834158e956ae8e1d42a61d22330062052116d5422daa2d3b1d433b
        sha1: 52c73625cf9757cab13603cb176c76e5822c42b2
      pool/main/r/rustc-web/cargo-web_1.96.0+dfsg1-1~deb13u1+b1_arm64.deb:
        sha256: 5b5a3438bd86423fd43777c144f0c4f3793090dc472542ccb60602f05d209022
        sha1: 9deca2478b4a6b7cea02556931b16894ba564306
      pool/main/r/rustc-web/libstd-rust-web-1.96_1.96.0+dfsg1-1~deb13u1+b1_arm64.deb:
        sha256: 2a868c98376f61b7e253226f9ffdc738ac099c5ed61313928af90b097d398855
        sha1: e6ab79f87dba42b4e3753894e612ac1027a44d03
      pool/main/r/rustc-web/libstd-rust-web-dev_1.96.0+dfsg1-1~deb13u1+b1_amd64.deb:
        sha256: 5ad47305a951ab5b89953c45e3a4c56c122cf610461595f37ce48907b3c0ed83
        sha1: 3aa7ec9cdcd4c3b4c4b8c4f64d84e1fa495eabdb
      pool/main/r/rustc-web/libstd-rust-web-dev_1.96.0+dfsg1-1~deb13u1+b1_arm64.deb:
        sha256: 732ee16043f6917b1e4aaef020449752b68a78853a3b4bd3389a9523142729b9
        sha1: 4126cb6373c937e61729ddfe746392bc5f13382d
      pool/main/r/rustc-web/rustc-web_1.96.0+dfsg1-1~deb13u1+b1_arm64.deb:
        sha256: a22445afea07fc281ca53dd46d27f1ebb0f129afc99dbf6222d09d0172aee145
        sha1: bf3781478323021179c2a6057a767c8d871b1e45
      pool/main/s/sqlite3/libsqlite3-0_3.46.1-7+deb13u2_arm64.deb:
        sha256: 5b09efca71cb7a16d67f5453af3989ae1a84fe6b68c6dd3913de527cb0ca23aa
        sha1: 03fff34863ff04ed2c95c454bef9950ce5509d16
      pool/main/x/xz-utils/liblzma5_5.8.1-1+deb13u2_arm64.deb:
        sha256: 88f3aa499dc30edf01b9209ab40f11e37edfbecef971f84f4721de1874ed4827
        sha1: d02c492a5098dc09770aaa816b3b4b45112a123a
      pool/main/z/z3/libz3-4_4.13.3-1_arm64.deb:
        sha256: 29a7b924a5a38c9ac4e2a64aa11586a9c54f26b579b18e4f75adf8f7c1106e45
        sha1: 9e2f9ad127db834d80df467507c52424db02eee8
      pool/main/z/zlib/zlib1g_1.3.dfsg+really1.3.1-1+deb13u1_arm64.deb:
        sha256: 0e41b3d7ad8ad7fcd36dd4d61ca91a70018478fc4af652e044f4be770784ddff
        sha1: 3ba1e9072e91c9d9034c778b94c58e40047ac566
