# Written by `crossarm ci`, which will not overwrite your edits unless forced.
# crossarm-ci v1 2a3272df3a699eb8 {"project": "."}
.crossarm:
  image: python:3.12-bookworm
  needs: []
  interruptible: true
  timeout: 3h
  variables:
    CROSSARM_CI_PROJECT: {value: ".", expand: false}
    CROSSARM_CI_SOURCE: {value: "", expand: false}
    # GitLab caches nothing outside the checkout.
    CROSSARM_HOME: $CI_PROJECT_DIR/.crossarm-ci/cache
    CCACHE_DIR: $CI_PROJECT_DIR/.crossarm-ci/ccache
    CCACHE_MAXSIZE: 1G
  cache:
    - key:
        files: ["crossarm.lock"]
        prefix: $CI_JOB_NAME_SLUG
      paths: [.crossarm-ci/cache]
      when: always
    - key: ccache-$CI_JOB_NAME_SLUG
      paths: [.crossarm-ci/ccache]
      when: always
  before_script:
    - |
      source=${CROSSARM_SOURCE:-$CROSSARM_CI_SOURCE}
      if [ -z "$source" ]; then
        echo "crossarm is not on PyPI: set the CI variable CROSSARM_SOURCE to its address," >&2
        echo "or write this workflow again with --install SOURCE" >&2
        exit 1
      fi
      python -m pip install --quiet -- "$source"
      # It may hold credentials, and build tools write their environment into logs.
      unset CROSSARM_SOURCE
    - |
      # These tools have no pin for arm64.
      if [ "$CI_RUNNER_EXECUTABLE_ARCH" = linux/arm64 ]; then
        apt-get update --quiet
        apt-get install --quiet --yes --no-install-recommends ccache pkg-config
      fi
    - |
      # The mark keeps builds from taking the caches for sources.
      mkdir -p .crossarm-ci
      touch .crossarm-ci/.crossarm-build
  script:
    - |
      crossarm -C "./$CROSSARM_CI_PROJECT" test --locked --target "$CROSSARM_CI_TARGET" \
        --junit "$CI_PROJECT_DIR/.crossarm-ci/results/junit.xml" \
        --json "$CI_PROJECT_DIR/.crossarm-ci/results/cells.json" \
        --sarif "$CI_PROJECT_DIR/.crossarm-ci/results/audit.sarif"
    - crossarm -C "./$CROSSARM_CI_PROJECT" bundle --locked --target "$CROSSARM_CI_TARGET"
  after_script:
    - |
      mkdir -p "$CI_PROJECT_DIR/.crossarm-ci/results"
      cd "./$CROSSARM_CI_PROJECT"
      for folder in dist build/*/logs; do
        if [ -d "$folder" ]; then cp -R --parents "$folder" "$CI_PROJECT_DIR/.crossarm-ci/results"; fi
      done
  artifacts:
    name: $CI_JOB_NAME_SLUG
    when: always
    paths: [.crossarm-ci/results]
    reports:
      junit: .crossarm-ci/results/junit.xml

"rpi4-debian12-on-aarch64 crossarm":
  extends: .crossarm
  tags: ["saas-linux-small-arm64"]
  variables:
    CROSSARM_CI_TARGET: {value: "rpi4", expand: false}

"camera-linux-on-aarch64 crossarm":
  extends: .crossarm
  tags: ["saas-linux-small-arm64"]
  variables:
    CROSSARM_CI_TARGET: {value: "targets/camera.yaml", expand: false}
