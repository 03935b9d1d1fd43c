# Builds and tests everything that a release holds. Only a pushed tag publishes it.
name: Release

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [".ci/**", ".github/**", "pyproject.toml", "r-package/src/**", "r-package/tools/**"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PROPTEST_RNG_SEED: 1

jobs:
  native:
    name: Wheel and C library for ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, extras: true }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.10"
      - name: Build the wheel
        run: |
          python -m pip install 'pip>=25.1'
          python -m pip install --group packaging
          .ci/build-wheel "$TARGET"
      - name: Test it on the oldest Python, with the oldest NumPy
        run: python .ci/check_install.py --lowest dist/*.whl
      - name: Test it with the oldest optional dependencies
        if: matrix.extras
        run: |
          .ci/apt-install graphviz
          python .ci/check_install.py --lowest --extras dist/*.whl
      - uses: actions/setup-python@v7
        with:
          python-version: "3.x"
      - name: Test it on the newest Python
        run: python .ci/check_install.py dist/*.whl
      - name: Test the core, but for what needs an OpenCL driver
        run: 'cargo test --release --locked -p leafwise-core -- --skip gpu::'
      - name: Build, run and pack the C library
        run: .ci/pack-c-library "$TARGET"
      - uses: actions/upload-artifact@v7
        with:
          name: python-${{ matrix.target }}
          path: dist/*.whl
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        with:
          name: c-${{ matrix.target }}
          path: dist/leafwise-c-*.tar.gz
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check that the tag names the packages' version
        if: github.ref_type == 'tag'
        run: .ci/check-version "$GITHUB_REF_NAME"
      - uses: actions/setup-python@v7
        with:
          python-version: "3.x"
      - name: Build the sdist, and install from it
        run: |
          python -m pip install 'pip>=25.1'
          python -m pip install --group packaging
          maturin sdist --out dist
          python .ci/check_install.py dist/*.tar.gz
      - uses: actions/upload-artifact@v7
        with:
          name: python-sdist
          path: dist/*.tar.gz
          if-no-files-found: error

  r-tarball:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build the tarball, with its crates and its vignette
        run: |
          .ci/apt-install pandoc r-base-dev r-cran-data.table r-cran-knitr r-cran-matrix r-cran-rmarkdown
          sh r-package/tools/tarball.sh --vendor
      - uses: actions/upload-artifact@v7
        with:
          name: r-tarball
          path: leafwise_*.tar.gz
          if-no-files-found: error

  r-check:
    needs: r-tarball
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    env:
      _R_CHECK_FORCE_SUGGESTS_: false
      TZ: UTC
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: r-tarball
      - uses: r-lib/actions/setup-r@v2
        with:
          use-public-rspm: true
      - if: runner.os == 'Windows'
        run: rustup target add x86_64-pc-windows-gnu
      - name: Install the packages that the tests use
        shell: Rscript {0}
        run: install.packages(c("bit64", "data.table", "jsonlite", "knitr", "testthat", "tibble"))
      - name: Check the tarball
        run: R CMD check --no-manual --ignore-vignettes leafwise_*.tar.gz

  github-release:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [native, sdist, r-check]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

  pypi:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: github-release
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: python-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
