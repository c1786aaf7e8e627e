sources:
  "3.21.12":
    debian: pool/main/p/protobuf/protobuf_3.21.12.orig.tar.gz
    sha256: 930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53
    sha1: 7aec582dff3ab784ca7d2a2c99e59c64e8866fb5

crossarm:
  description: Protocol Buffers, as static libraries, with their protoc
  versions: ["3.21.12"]
  cpu: baseline
  libraries: [protobuf, protobuf-lite]
  headers: [src]
  requires:
    protoc: {tool: true, same_version: true}
  options:
    lite: {type: boolean, default: false}
