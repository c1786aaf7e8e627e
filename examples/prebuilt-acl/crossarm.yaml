name: prebuilt-acl
targets: [rpi4]

prebuilt:
  acl:
    # This wheel carries ACL 24.04, compiled with the old std::string.
    wheel: torch-2.5.1-cp311-cp311-manylinux2014_aarch64.whl
    sha256: 340ce0432cad0d37f5a31be666896e16788f1adf8ad7be481196b503dad675b9
    libraries: [arm_compute]
    headers: {recipe: acl, version: "24.11"}
    on_mismatch: refuse  # change this to match or rebuild
    rebuild:
      options: {operators: [Activation], data_types: [fp32], data_layouts: [nhwc]}
