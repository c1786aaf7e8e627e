# Debian's packages for virtual boards. Written by scripts/pin_tools.py.
format: 1
tools:
  busybox:
    version: 1.37.0
    packages:
      pool/main/b/busybox/busybox-static_1.37.0-6+b9_arm64.deb:
        sha256: c833be48abfa16bc19c4966ec93e289ff1ce5d2f1476cad3a57bd105378cd15c
        sha1: 6d31276d7d9ae8fd1fd27b9b368bef89e7677d62
  kernel-4k:
    version: 6.12.117
    packages:
      pool/main/l/linux/linux-image-6.12.117+deb13-arm64-unsigned_6.12.117-1_arm64.deb:
        sha256: cc5be026b4113d670d4355f719b7a0103297a36e59717e45a89d0fbd985af041
        sha1: 5c00cfa14bdc1958a8579c87e3ab60df572445fd
  kernel-16k:
    version: 6.12.117
    packages:
      pool/main/l/linux/linux-image-6.12.117+deb13-arm64-16k-unsigned_6.12.117-1_arm64.deb:
        sha256: 3126c5f52761d25cf6e34bf89a79780f55a86f9e37613dd39ff21a8cf73926d6
        sha1: 2a44cc8c936c0e1c8aee87514c6931b901ba20f2
  userland-bullseye-aarch64:
    version: '2.31'
    packages:
      pool/main/g/gcc-10/libgcc-s1_10.2.1-6_arm64.deb:
        sha256: e2fcdb378d3c1ad1bcb64d4fb6b37aab44011152beca12a4944f435a2582df1f
        sha1: 33ff25e141d9f0679355f340ca88ff6ea0c7b0ae
      pool/main/g/gcc-10/libstdc++6_10.2.1-6_arm64.deb:
        sha256: 7869aa540cc46e9f3d4267d5bde2af0e5b429a820c1d6f1a4cfccfe788c31890
        sha1: 168a541ad955082958315989ac246402a96c8be0
      pool/main/g/glibc/libc-bin_2.31-13+deb11u11_arm64.deb:
        sha256: c7baf8234154a0c12fd7db68675d711c80399d1dae517e711e09eecd39751602
        sha1: 791846c7418f623ac9831df1c208821706eed442
      pool/main/g/glibc/libc6_2.31-13+deb11u11_arm64.deb:
        sha256: baaa9aa184e2f21738c5819055e6740cc5b22f198e3f416e33f82b40ff6933d8
        sha1: 6c1252c2a72ea873bcd2835dd51ec2db6c5104de
      pool/main/libx/libxcrypt/libcrypt1_4.4.18-4_arm64.deb:
        sha256: 22b586b29e840dabebf0bf227d233376628b87954915d064bc142ae85d1b7979
        sha1: cdaea1ed47d6a4cbfbfb1c31d24b516f88d2ac49
      pool/main/z/zlib/zlib1g_1.2.11.dfsg-2+deb11u2_arm64.deb:
        sha256: e3963985d1a020d67ffd4180e6f9c4b5c600b515f0c9d8fda513d7a0e48e63a1
        sha1: ff79c6a0b7fa3f53ec609443d758495c6789a78f
  userland-bullseye-arm:
    version: '2.31'
    packages:
      pool/main/g/gcc-10/libgcc-s1_10.2.1-6_armhf.deb:
        sha256: 4cfff89c7f492090c5988298f9f9419d3464d294c43883800a2ed55676581d26
        sha1: 787d596c8ee937c97fcf72fdd65336a8ad08cd9e
      pool/main/g/gcc-10/libstdc++6_10.2.1-6_armhf.deb:
        sha256: 879258df2ac36d9733df014c5a5443944e1a5c4ba9a7eebe5dd28547b4ebb541
        sha1: c84e2e2deb58634fe13a23d039acdcaaca5e8b51
      pool/main/g/glibc/libc-bin_2.31-13+deb11u11_armhf.deb:
        sha256: fe591fe8c42bd5b04f2c60113a9fc2ebb1055632818f320ed92f84a673a1ed2c
        sha1: 6873693f4fef3caab7e0c28315eae9e8c8f1f4d5
      pool/main/g/glibc/libc6_2.31-13+deb11u11_armhf.deb:
        sha256: 2b8a57429fd1999ae15c144a09a37a2c37a02ec1c5a5e07eded65455934e3b08
        sha1: 63107bc1371a22c4aef52eede8563546f9df42f8
      pool/main/libx/libxcrypt/libcrypt1_4.4.18-4_armhf.deb:
        sha256: 317b174a75e2c2dd4f46eb9bd9c781e7dd70c4b0c6697032cd4832de8a069955
        sha1: 5b3e84bc38a15d2244f820b9b8294aa50180c10b
      pool/main/z/zlib/zlib1g_1.2.11.dfsg-2+deb11u2_armhf.deb:
        sha256: 6c30a8d2525b301765c320c2d49dc6c361e1d3cd2ca9225492c2a083e0b74ce4
        sha1: 45b6e604bce8143c045e89da870b3a5b370f85b5
  userland-bookworm-aarch64:
    version: '2.36'
    packages:
      pool/main/g/gcc-12/libgcc-s1_12.2.0-14+deb12u1_arm64.deb:
        sha256: 576926b283613db80168ddf76380a3bd877602778cf0d226caa7bfbfa71eacf3
        sha1: 6534755fbb89e7bd0ef86c53fce6f34b4f7bfbd4
      pool/main/g/gcc-12/libstdc++6_12.2.0-14+deb12u1_arm64.deb:
        sha256: 26e138c677a985775331373828a6c286c551ff397cb735d00e2383cb273d1cb2
        sha1: d0ab5371c1259b637436b4e61381e47385386650
      pool/main/g/glibc/libc-bin_2.36-9+deb12u14_arm64.deb:
        sha256: 65166ea54c05213c4f48d889138179f1b7345edd05031a9af276aa5fb4a45c05
        sha1: 273fd77ac3f09a5dececc19434a53b71bef3591a
      pool/main/g/glibc/libc6_2.36-9+deb12u14_arm64.deb:
        sha256: 01f4330719fd4f65580e16ea5a0527f372fca750e8f588d26deaf09f2d3b1cf4
        sha1: 85af57bf1f9fa075163e51c99d9536154c21ab7e
      pool/main/libx/libxcrypt/libcrypt1_4.4.33-2_arm64.deb:
        sha256: eea0ad76ea5eb507127fea0c291622ea4ecdbb71c4b9a8ed9c76ae33fc1a0127
        sha1: 568d1b21a6bbda60235dfea0d1ab6589c849042c
      pool/main/z/zlib/zlib1g_1.2.13.dfsg-1_arm64.deb:
        sha256: 52b8b8a145bbe1956bba82034f77022cbef0c3d0885c9e32d9817a7932fe1913
        sha1: 3c33d36bd1ec4aedbf4a96334335bd671c204c2f
  userland-bookworm-arm:
    version: '2.36'
    packages:
      pool/main/g/gcc-12/libgcc-s1_12.2.0-14+deb12u1_armhf.deb:
        sha256: f58562bf01efd6112b914182147ee149e0d4c90869046e31844da8803669eeb3
        sha1: 7079e17faf2f74aaecc1f234f7bba5c106c0af0e
      pool/main/g/gcc-12/libstdc++6_12.2.0-14+deb12u1_armhf.deb:
        sha256: 66d53ddeb10a37f22e455611c2c515f9d444e523b55d873ff48bde47267963db
        sha1: 13262595dbbd85de1eada364ff9969ed7e585ed0
      pool/main/g/glibc/libc-bin_2.36-9+deb12u14_armhf.deb:
        sha256: f80ddaf59a2da5a10974bee1e6e5c02464f94198f255959cafb6df116039dcfa
        sha1: 1234c099fd1f1609eb25c7e2308925ca7a3a1854
      pool/main/g/glibc/libc6_2.36-9+deb12u14_armhf.deb:
        sha256: 758c68b92654747025b48476a45c315bf16df1321224abdd9be672bfd120be45
        sha1: 09067e3219971a778c5f02ade0f9ad5955347d4c
      pool/main/libx/libxcrypt/libcrypt1_4.4.33-2_armhf.deb:
        sha256: 6bb061a2279a27ff61791cda6edc8925455e5423e475e5e6c41ad7e04d8efc3c
        sha1: cc9738d71619dc1092a23e1a9889b3a13cb86743
      pool/main/z/zlib/zlib1g_1.2.13.dfsg-1_armhf.deb:
        sha256: b52fcc443085ff9c676648b4d0fc97cd31b8f119bdd4e7534e50b6e9386502ba
        sha1: 6c41e68750c027f32bb8feb85a54943492d81c52
  userland-trixie-aarch64:
    version: '2.41'
    packages:
      pool/main/g/gcc-14/libgcc-s1_14.2.0-19_arm64.deb:
        sha256: 1108bc87879833d6d9a145f22a4a15cddb34e065b4b5f4b97bee586adbac2851
        sha1: 8f3629cf95590aa5492ea87bbfd3ae785c99ebf3
      pool/main/g/gcc-14/libstdc++6_14.2.0-19_arm64.deb:
        sha256: 6669b0c52a2e7c6af9adfdabce3ff6e286065cdfbc7b85280862b5f799daebee
        sha1: 4582e5523e677deab65d98eae40f56372f6dc456
      pool/main/g/glibc/libc-bin_2.41-12+deb13u5_arm64.deb:
        sha256: 889850625c686a6d0b26a8baee5fb96f33e9f3305882f3a6751bb4c9433063e1
        sha1: b7b1732f092dfcf9c5c4880f61da0fa8a8bcc8ab
      pool/main/g/glibc/libc6_2.41-12+deb13u5_arm64.deb:
        sha256: 0966fc3da1a26cc57647c68b5736f791b6e7eb498173a7993f63b6c89b4ed4f5
        sha1: 0211eeeed5b5ca90c8c47ed06e22e557a82795d2
      pool/main/libx/libxcrypt/libcrypt1_4.4.38-1_arm64.deb:
        sha256: b9aaa808aa3812b3de3e54eb5dfb16762c1779db032604abef2354c02fdc29b8
        sha1: 263e71df2fcf7d57f84544b741204352643562f2
      pool/main/z/zlib/zlib1g_1.3.dfsg+really1.3.1-1+deb13u1_arm64.deb:
        sha256: 0e41b3d7ad8ad7fcd36dd4d61ca91a70018478fc4af652e044f4be770784ddff
        sha1: 3ba1e9072e91c9d9034c778b94c58e40047ac566
  userland-trixie-arm:
    version: '2.41'
    packages:
      pool/main/g/gcc-14/libgcc-s1_14.2.0-19_armhf.deb:
        sha256: 25910c3a0bce3985e388de445244578b7922dc670c9bba1c8673779b89447873
        sha1: d9b2688af92ff6f5545328a6887bad6a0c85fea3
      pool/main/g/gcc-14/libstdc++6_14.2.0-19_armhf.deb:
        sha256: 9c82eecc30961a3da3e062c0dba8ce076736059f4b8e7794c803985e75aea48b
        sha1: 6ac233e7cf347245e37c04c29777b4ebf3f6824d
      pool/main/g/glibc/libc-bin_2.41-12+deb13u5_armhf.deb:
        sha256: 056edf5c8c0db97a0b8b98a51822b23ab6df094b250aa06f00377875de1382bf
        sha1: e756952068ee1e3f034345e451ff447c251a81aa
      pool/main/g/glibc/libc6_2.41-12+deb13u5_armhf.deb:
        sha256: 2061abc005d078226a3be33e11e2e422f712827833eedd81fae55b203f792604
        sha1: a76f90875bdb733ae850c9734d9bc1c56863bc4f
      pool/main/libx/libxcrypt/libcrypt1_4.4.38-1_armhf.deb:
        sha256: 42cb49bb5dbc41d8f2df55b60f4d3fb7c08b1146f59b3584d498c4858bdc9ade
        sha1: db85738472bf760efd1ea2d8d034dfda1d89b2e1
      pool/main/z/zlib/zlib1g_1.3.dfsg+really1.3.1-1+deb13u1_armhf.deb:
        sha256: b16974b6df584157f5d2bb0f3a75e6688ee6d39f7b7f7e9261b445933e7c12ad
        sha1: 74e1c835d05df07dcc27b3bca7363fbb97aa1084
