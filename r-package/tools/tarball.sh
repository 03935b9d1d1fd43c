#!/bin/sh
# Usage: tarball.sh [--vendor] [OPTION...]
# Runs `R CMD build` with those options, on the package and the core crate together. With
# --vendor the other crates are packed too, so that the tarball installs with no network.
set -eu
package=$(cd "$(dirname "$0")/.." && pwd)
rust=$package/src/rust
scratch=$(mktemp -d)
trap 'rm -rf "$scratch" "$rust/core" "$rust/vendor.tar.xz"' EXIT

(cd "$package" && Rscript bootstrap.R)
if [ "${1:-}" = --vendor ]; then
  shift
  cargo vendor --quiet --manifest-path "$rust/Cargo.toml" "$scratch/vendor" >/dev/null
  tar -cJf "$rust/vendor.tar.xz" -C "$scratch" vendor
fi
R CMD build "$@" "$package"
