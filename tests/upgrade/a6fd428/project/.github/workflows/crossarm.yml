# Written by `crossarm ci`, which will not overwrite your edits unless forced.
# crossarm-ci v1 f3dcb059971170c8 {"project": "."}
name: crossarm

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  cells:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: "rpi4-debian12-on-aarch64"
            target: "rpi4"
            runner: "ubuntu-24.04-arm"
          - name: "camera-linux-on-aarch64"
            target: "targets/camera.yaml"
            runner: "ubuntu-24.04-arm"
    env:
      CROSSARM_CI_PROJECT: "."
      CROSSARM_CI_TARGET: ${{ matrix.target }}
      CCACHE_MAXSIZE: 1G
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install crossarm
        env:
          CROSSARM_SOURCE: ${{ secrets.CROSSARM_SOURCE || vars.CROSSARM_SOURCE }}
          CROSSARM_CI_SOURCE: ""
        run: |
          source=${CROSSARM_SOURCE:-$CROSSARM_CI_SOURCE}
          if [ -z "$source" ]; then
            echo "crossarm is not on PyPI: set the CI variable CROSSARM_SOURCE to its address," >&2
            echo "or write this workflow again with --install SOURCE" >&2
            exit 1
          fi
          python -m pip install --quiet -- "$source"
          echo "CROSSARM_HOME=$RUNNER_TEMP/crossarm-cache" >> "$GITHUB_ENV"
          echo "CCACHE_DIR=$RUNNER_TEMP/crossarm-ccache" >> "$GITHUB_ENV"
      - name: Install the tools that have no pin for arm64
        if: runner.arch == 'ARM64'
        run: |
          sudo apt-get update --quiet
          sudo apt-get install --quiet --yes --no-install-recommends ccache pkg-config
      - name: Cache toolchains and packages
        uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/crossarm-cache
          key: crossarm-${{ matrix.name }}-${{ hashFiles('crossarm.lock') }}-${{ hashFiles('crossarm.yaml') }}
          restore-keys: crossarm-${{ matrix.name }}-${{ hashFiles('crossarm.lock') }}-
      # A saved cache never changes, so each run saves its objects under a new key.
      - name: Restore compiled objects
        id: objects
        uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/crossarm-ccache
          key: ccache-crossarm-${{ matrix.name }}-${{ hashFiles('crossarm.lock') }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: |
            ccache-crossarm-${{ matrix.name }}-${{ hashFiles('crossarm.lock') }}-
            ccache-crossarm-${{ matrix.name }}-
      - name: Build and test
        run: |
          crossarm -C "./$CROSSARM_CI_PROJECT" test --locked --target "$CROSSARM_CI_TARGET" \
            --junit "$RUNNER_TEMP/crossarm-results/junit.xml" \
            --json "$RUNNER_TEMP/crossarm-results/cells.json" \
            --sarif "$RUNNER_TEMP/crossarm-results/audit.sarif"
      - name: Bundle
        run: crossarm -C "./$CROSSARM_CI_PROJECT" bundle --locked --target "$CROSSARM_CI_TARGET"
      - name: Save compiled objects
        if: always() && steps.objects.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/crossarm-ccache
          key: ${{ steps.objects.outputs.cache-primary-key }}
      - name: Collect bundles and logs
        if: always()
        run: |
          mkdir -p "$RUNNER_TEMP/crossarm-results"
          cd "./$CROSSARM_CI_PROJECT"
          for folder in dist build/*/logs; do
            if [ -d "$folder" ]; then cp -R --parents "$folder" "$RUNNER_TEMP/crossarm-results"; fi
          done
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: crossarm-${{ matrix.name }}
          path: ${{ runner.temp }}/crossarm-results
          overwrite: true
