sources:
  "2024.06.16":
    debian: pool/main/p/pthreadpool/pthreadpool_0.0~git20240616.560c60d.orig.tar.xz
    sha256: 4cc3cbd933b28131d2a34edc54f76af9fb41bc490af5eae1a5bd3cd07ea90708
    sha1: 30e09e720071e82a8937df13ce26e6e326e1dd4f

parts:
  fxdiv:
    debian: pool/main/f/fxdiv/fxdiv_0.0~git20200417.b408327.orig.tar.xz
    sha256: 7953482badaf4cb34026c3487c257b8e4ab2df061c019bd6fabbbc12ad52c44b
    sha1: 607769f3b53e0f72353858ce3c880e014e12ce7d

crossarm:
  description: The thread pool that XNNPACK runs on
  versions: ["2024.06.16"]
  cpu: baseline
  architectures: [aarch64, arm, x86_64]
  libraries: [pthreadpool]
  options:
    shared: {type: boolean, default: true}
