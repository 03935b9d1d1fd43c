#!/bin/sh
# Packs the Rust dependencies into the package, so that its tarball installs with no network.
set -eu
cd "$(dirname "$0")/../src/rust"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cargo vendor --quiet "$scratch/vendor"
tar -cJf vendor.tar.xz -C "$scratch" vendor
