name: app
targets: [rpi4]
requires:
  high: {}
