name: app
targets: [rpi4, targets/camera.yaml]
