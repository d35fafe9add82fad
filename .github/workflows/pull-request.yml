# The tests, and a short campaign that fails on new findings alone.
name: pull request

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: pull-request-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: debian:12
      # bubblewrap needs to make namespaces and mounts.
      options: --init --privileged
    env:
      CCACHE_DIR: /var/cache/ccache
    steps:
      # Without git, which ci/setup comes too late to provide, checkout leaves no repository.
      - run: apt-get update && apt-get install -y --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache/restore@v4
        with:
          path: /var/cache/ccache
          key: ccache-${{ github.run_id }}
          restore-keys: ccache-
      - id: setup
        run: ci/setup
      - run: ci/test
      - id: fuzz
        if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        run: ci/fuzz --time 120 --known ci/known-bugs.toml --out results
      - if: ${{ !cancelled() && steps.fuzz.outcome != 'skipped' }}
        run: ci/report results reports
      - if: ${{ !cancelled() && steps.fuzz.outcome != 'skipped' }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: |
            reports
            results/findings
