# Debian's packages for aarch64 hosts. Written by scripts/pin_tools.py.
format: 1
tools:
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
  qemu-system:
    version: 10.0.13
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
      pool/main/q/qemu/qemu-system-arm_10.0.13+ds-0+deb13u1_arm64.deb:
        sha256: 1e067d6d225d54516678472cd21c98aae9fecfb67ce68b797bba24ade405a664
        sha1: 72aa193b733258c799ca3b41e04c72985dc8e8ad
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
