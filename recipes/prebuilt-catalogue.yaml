# Runtimes as their makers publish them, which a manifest's `prebuilt` section can simply name.
# A release holds the keys of a manifest's entry (docs/prebuilt.md), or a list of such entries for
# different architectures. The first release is the default.
# The wheels' Python tags do not matter: these libraries do not use Python.
format: 1
prebuilts:
  litert:
    description: LiteRT, through TensorFlow Lite's C API
    releases:
      # The last whose wheel exports this API, and it does so only on aarch64. The other wheels
      # export only LiteRT's own, whose headers are in no package.
      "2.1.1":
        - wheel: ai_edge_litert-2.1.1-cp311-cp311-manylinux_2_27_aarch64.whl
          sha256:
            aarch64: 00508a1d289b5662f78a6f2779b2ed1e11b9fd83df39d384468ba6f9a16ce621
          libraries: [LiteRt]
          headers: &c_api
            debian: pool/main/t/tensorflow/libtensorflow-lite-dev_2.14.1+dfsg-3.1+b1_arm64.deb
            sha256: 469d4f73e4afb64b1e3d1d1ac1e38c79ff1624420a8b99a39e9bd1a56ac1422e
            sha1: 04731eeee649ad34b124daef7974c58b70dfd26a
            # The stable C API alone. The other headers lay out types that have changed since.
            files:
              - tensorflow/lite/builtin_ops.h
              - tensorflow/lite/c/c_api.h
              - tensorflow/lite/c/c_api_types.h
              - tensorflow/lite/core/async/c/types.h
              - tensorflow/lite/core/c/c_api.h
              - tensorflow/lite/core/c/c_api_types.h
              - tensorflow/lite/core/c/registration_external.h
        - note: >-
            Google's x86-64 wheels lack TensorFlow Lite's C API, so this is Debian's build of
            TensorFlow Lite 2.14.1
          debian: pool/main/t/tensorflow/libtensorflow-lite2.14.1_2.14.1+dfsg-3.1+b1_amd64.deb
          sha256:
            x86_64: 6dc6041ea06b2907439bd489f8b4e3ed1d7b4b6c9df393847d8dc4eada5ebc7e
          sha1: 22f69ef65913b9c098a232368d23a52c495a1c2e
          with:
            - debian: pool/main/a/abseil/libabsl20260526_20260526.0-2+b1_amd64.deb
              sha256: 951c69d645eea81e17d908ff3f79b6d70a33346f65ba283d564cdab07b660952
              sha1: 11e97ec6ae1309fb717e0f8cdb882c81dd1b8995
            - debian: pool/main/c/cpuinfo/libcpuinfo0_0.0~git20250327.39ea79a-1_amd64.deb
              sha256: e0cc014fe6e6ffb5c9a353ffa5af4c118e0010de419d8454c42256f9d2a52b21
              sha1: f51f19c9e2aeb076e5ed466722ae27bc8fc66ad1
            - debian: pool/main/f/farmhash/libfarmhash0_0~git20190513.0d859a8-3+b1_amd64.deb
              sha256: 58351cdd0968509433891da49bb30bf516ae9ba9f5195671700d38d1a2879610
              sha1: 83a5ed9acda38769d80c4e597160b46c3e18111f
            - debian: pool/main/p/pthreadpool/libpthreadpool0_0.0~git20240616.560c60d-1_amd64.deb
              sha256: b9c134c4b499a41c31799751be1932428fb94a042907619a4b94141207b69ff1
              sha1: 523eb9c7bca324f40a0064f42397fe66d04deb1d
          libraries: [tensorflow-lite]
          headers: *c_api

  onnxruntime:
    description: ONNX Runtime with its CPU provider, for C and C++
    releases:
      # The default, as 1.32.0 sends telemetry and needs a newer glibc than Ubuntu 18.04's.
      "1.23.2":
        wheel:
          aarch64: onnxruntime-1.23.2-cp311-cp311-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
          x86_64: onnxruntime-1.23.2-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
        sha256:
          aarch64: bbfd2fca76c855317568c1b36a885ddea2272c13cb0e395002c402f2360429a6
          x86_64: da44b99206e77734c5819aa2142c69e64f3b46edc3bd314f6a45a932defc0b3e
        libraries: [onnxruntime]
        plugins: [onnxruntime_providers_shared]
        headers:
          debian: pool/main/o/onnxruntime/libonnxruntime-dev_1.23.2+dfsg-6.1_arm64.deb
          sha256: bcdadd1c4d95abb0dca27bdcad3d35b93883ac6bf1d9ffe27e882d8c2c59376b
          sha1: 0f2e530bb2ccef8bb5eb8086aa325d637f7c9c75
          folders: [usr/include, usr/include/onnxruntime]
      "1.32.0":
        note: >-
          this release sends telemetry to Microsoft, unless your program runs with
          ORT_DISABLE_TELEMETRY=1
        wheel:
          aarch64: onnxruntime-1.32.0-cp311-cp311-manylinux_2_28_aarch64.whl
          x86_64: onnxruntime-1.32.0-cp311-cp311-manylinux_2_28_x86_64.whl
        sha256:
          aarch64: 2303372a85299b6757b0e11e1cbf13e410ddf7e10c37f4b37e99d1c90e7daf7c
          x86_64: 5a34fc4dfeb5a7b4a74c95dcba1e773d722abda720b474edf1b0c419dc6d163d
        libraries: [onnxruntime]
        plugins: [onnxruntime_providers_shared]
        # The newest in a package. A release serves the headers of earlier ones.
        headers: &api_27
          debian: pool/main/o/onnxruntime/libonnxruntime-dev_1.27.1+dfsg-1_arm64.deb
          sha256: 5c2c40a75b6a2a6151ddb5b3236499ac564f7114a4b26f8af2cdbfd1ee051061
          sha1: c344b62a1183f7e256a1098308b14e660df910ce
          folders: [usr/include, usr/include/onnxruntime]
      # The very file that sherpa-onnx 2.0.4 brings, so that a project can name both.
      "1.28.2":
        note: this is the build that sherpa-onnx's makers publish, not Microsoft's
        wheel: &sherpa_wheels
          aarch64: sherpa_onnx_core-2.0.4-py3-none-manylinux2014_aarch64.whl
          arm: sherpa_onnx_core-2.0.4-py3-none-manylinux_2_35_armv7l.whl
          x86_64: sherpa_onnx_core-2.0.4-py3-none-manylinux2014_x86_64.whl
        sha256: &sherpa_checksums
          aarch64: a3660eb06de68740740877fc9362ef871f2ea37f9bc4b9daf1b6309f5ede54a0
          arm: 7b05d42a439be9aa2bc46ed77ef2ebf5006c641cf521d30978d3469524db9ce6
          x86_64: 085a997fd0d12f1b0dcc98c72dfeed8127be31d88399fb28122c524cb4585698
        libraries: [onnxruntime]
        headers: *api_27
      # 1.21.0 is left out: it dies at load on a CPU without half-precision arithmetic.
      "1.21.1":
        wheel:
          aarch64: onnxruntime-1.21.1-cp311-cp311-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
          x86_64: onnxruntime-1.21.1-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
        sha256:
          aarch64: 4b6a29a1767b92d543091349f5397a1c7619eaca746cd1bc47f8b4ec5a9f1a6c
          x86_64: 982dcc04a6688e1af9e3da1d4ef2bdeb11417cf3f8dde81f8f721043c1919a4f
        libraries: [onnxruntime]
        plugins: [onnxruntime_providers_shared]
        headers:
          debian: pool/main/o/onnxruntime/libonnxruntime-dev_1.21.0+dfsg-1_arm64.deb
          sha256: d4b1967893865756c0fa8536be165259a8eb0e9068e60d322ba707ef4527e44e
          sha1: efe587315da1a07f350ed5f410d0951842beb7a7
          folders: [usr/include, usr/include/onnxruntime]

  openvino:
    description: OpenVINO with its CPU device and model readers, for C and C++
    releases:
      "2026.5.1":
        wheel:
          aarch64: openvino-2026.5.1-23908-cp311-cp311-manylinux_2_35_aarch64.whl
          x86_64: openvino-2026.5.1-23908-cp311-cp311-manylinux_2_28_x86_64.whl
        sha256:
          aarch64: 089ae7a6e2a0b934056e2ac89f447b667e07a328e9ba72a7671425794bbc9b4e
          x86_64: edbdf0c106b3bd6c303efb890994cb3c9e5d603c0b694aa4b5e18f7205ac99e6
        libraries: [openvino, openvino_c]
        plugins:
          - openvino_*_cpu_plugin
          - openvino_auto*_plugin
          - openvino_hetero_plugin
          - openvino_*_frontend
          - tbbbind_*
          - tbbmalloc
        cmake_aliases: ["openvino::runtime", "openvino::runtime::c"]

  sherpa-onnx:
    description: sherpa-onnx's speech recognition, synthesis and detection, for C and C++
    releases:
      "2.0.4":
        note: >-
          on aarch64 and x86-64, its C++ API holds the project to the old std::string; with
          `libraries: sherpa-onnx-c-api`, only its C API is linked, which does not
        wheel: *sherpa_wheels
        sha256: *sherpa_checksums
        libraries: [sherpa-onnx-cxx-api, sherpa-onnx-c-api]
        on_mismatch: match

  tvm:
    description: Apache TVM's runtime and Relax virtual machine, for C and C++
    releases:
      "0.27.0":
        wheel:
          aarch64: apache_tvm-0.27.0.post1-py3-none-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
          x86_64: apache_tvm-0.27.0.post1-py3-none-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
        sha256:
          aarch64: 4acfdb7653e4e1ba7a707bdf2833db72eb8fda7d04d99141f2a4e1da43171fb7
          x86_64: f503fc903b6e16fda5daacac6698ecb8bc38937f57da7aa29f6c7ab169d08657
        # The oldest that TVM accepts. With 0.1.16, TVM's own Python package crashes.
        with:
          - wheel:
              aarch64: apache_tvm_ffi-0.1.14.post1-cp311-cp311-manylinux_2_24_aarch64.manylinux_2_28_aarch64.whl
              x86_64: apache_tvm_ffi-0.1.14.post1-cp311-cp311-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl
            sha256:
              aarch64: c7a759781d4fbf2b99fa12f2741f250b882b06acc2747bb02831d491d1ac7d3c
              x86_64: 4b01a5a3fa07ed3315d5ef1e05d3542dae57a119ef7e77c54bc062414e242f65
        libraries: [tvm_runtime, tvm_ffi]
        # It registers its functions as it loads, and a program may call them only by name.
        always_link: [tvm_runtime]
        headers:
          # The rest include tvm/support/, which the wheel lacks.
          files:
            - dlpack/*
            - tvm/ffi/*
            - tvm/runtime/base.h
            - tvm/runtime/c_backend_api.h
            - tvm/runtime/device_api.h
            - tvm/runtime/logging.h
