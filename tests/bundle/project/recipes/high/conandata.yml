crossarm:
  description: Needs another recipe
  versions: ["1.0"]
  cpu: baseline
  kind: shared-library
  requires: [low]
