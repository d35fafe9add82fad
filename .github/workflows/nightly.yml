# A long campaign that resumes last night's, then the sanitizer jobs and the packaging check.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two runs at once would each resume the same folder, and one's work would be lost.
concurrency: nightly

jobs:
  campaign:
    runs-on: ubuntu-latest
    timeout-minutes: 240
    container:
      image: debian:12
      # bubblewrap needs to make namespaces and mounts, and LeakSanitizer needs ptrace.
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
      - uses: actions/cache/restore@v4
        with:
          path: results
          key: results-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: results-
      - id: setup
        run: ci/setup
      - run: ci/fuzz --all-targets --time 3600 --known ci/known-bugs.toml --out results

      # A finding fails the step above. The rest still runs, and the results are still kept.
      - if: &set-up ${{ !cancelled() && steps.setup.outcome == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: results
          key: results-${{ github.run_id }}-${{ github.run_attempt }}
      - if: *set-up
        run: ci/report results reports
      - if: *set-up
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: |
            reports
            results
      - if: *set-up
        run: ci/sanitize leaks
      - if: *set-up
        run: ci/sanitize undefined
      - if: *set-up
        run: ci/sanitize reuse
      - if: *set-up
        run: ci/sanitize corpus results
      - if: *set-up
        run: ci/sanitize coverage results
      - if: *set-up
        run: ci/check-package
      - if: *set-up
        uses: actions/cache/save@v4
        with:
          path: /var/cache/ccache
          key: ccache-${{ github.run_id }}-${{ github.run_attempt }}

  # The action as its users run it. A wheel that is its own baseline must pass.
  action:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: debian:12
      options: --init --privileged
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: python3 -m venv target && target/bin/pip install jaxlib==0.10.2
      - uses: ./.github/actions/gate
        with:
          python: target/bin/python
          package: jaxlib.mlir
          baseline: target/bin/python
          time: 60
