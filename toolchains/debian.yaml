format: 1
releases: {11: bullseye, 12: bookworm, 13: trixie}
components: [main, contrib, non-free]
keyring:  # holds the keys of every release above
  pool_path: pool/main/d/debian-archive-keyring/debian-archive-keyring_2025.1_all.deb
  sha256: 9ea7778e443144ca490668737a8ab22dd3e748bb99e805e22ec055abeb3c7fac
  sha1: d9ece07d6610a9ef3b3048c302d70daffbf8c4cc
  member: usr/share/keyrings/debian-archive-keyring.pgp
