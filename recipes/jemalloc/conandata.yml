sources:
  "5.3.0":
    debian: pool/main/j/jemalloc/jemalloc_5.3.0.orig.tar.bz2
    sha256: 2db82d1e7119df3e71b7640219b6dfe84789bc0537983c3b7ac4f7189aecfeaa
    sha1: 1c8f2d0dfbf39fa8cd86363bf3314351ab21f8d4

crossarm:
  description: The jemalloc allocator, for the board's page size
  versions: ["5.3.0"]
  cpu: baseline
  process: true
  programs: [make]
