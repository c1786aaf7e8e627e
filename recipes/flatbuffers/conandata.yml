sources:
  "23.5.26":
    debian: pool/main/f/flatbuffers/flatbuffers_23.5.26+dfsg.orig.tar.xz
    sha256: 0d309fd2c47bbbebd450e68d1419c336d53d1b8f5ce47e1f1f7f28f452fc6f3b
    sha1: 65378ac5bb48d1ec4c2ea0c3656e94c9d170709a

crossarm:
  description: FlatBuffers, as a static library, with its flatc
  versions: ["23.5.26"]
  cpu: baseline
  libraries: [flatbuffers]
  headers: [include]
  requires:
    flatc: {tool: true, same_version: true, when: flatc}
  options:
    flatc: {type: boolean, default: true}
