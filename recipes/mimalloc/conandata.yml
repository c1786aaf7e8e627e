sources:
  "2.0.9":
    debian: pool/main/m/mimalloc/mimalloc_2.0.9+ds.orig.tar.xz
    sha256: cbc9d207ff105ad1f0cb739c378076143a6452b8d0624309cea0abfb040e972b
    sha1: d3aed7cd768b2a94a2a248ec2e31b80ca0607d00

crossarm:
  description: The mimalloc allocator, for the architecture's baseline
  versions: ["2.0.9"]
  cpu: baseline
  process: true
