sources:
  "3.21.12":
    debian: pool/main/p/protobuf/protobuf_3.21.12.orig.tar.gz
    sha256: 930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53
    sha1: 7aec582dff3ab784ca7d2a2c99e59c64e8866fb5

crossarm:
  description: The Protocol Buffers compiler, for the build machine
  versions: ["3.21.12"]
  kind: tool
  cpu: baseline
