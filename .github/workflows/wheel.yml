# Builds the manylinux wheel and proves it in a bare root. At night, it is also run on every Python.
name: wheel

on:
  push:
    tags: ["v*"]
  schedule:
    - cron: "43 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: debian:12
      # The bare root and bubblewrap need to make namespaces and mounts.
      options: --init --privileged
    steps:
      - run: >-
          apt-get update &&
          apt-get install -y --no-install-recommends bzip2 ca-certificates debootstrap git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: ci/setup
      - run: ci/wheel
      - run: ci/check-wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/dangle-*.whl
          if-no-files-found: error
      - if: github.event_name != 'push'
        run: ci/python-matrix
