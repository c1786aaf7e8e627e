name: crashing
targets: [rpi4, native]
tests:
  - crashing race {threads}
audit:
  waivers:
    - {rule: instruction-set, file: "*", reason: the tests want to see the crash}
