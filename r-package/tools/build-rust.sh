#!/bin/sh
# Builds the Rust library and leaves it at the path given. Makevars runs this from src/.
set -eu
PATH="$PATH:$HOME/.cargo/bin"
if ! command -v cargo >/dev/null; then
  echo "leafwise needs Rust 1.89 or later to build, and cargo is not on the PATH." >&2
  exit 1
fi
cargo --version
rustc --version

library=$1
profile=${LEAFWISE_PROFILE:-release}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
target=${LEAFWISE_CARGO_TARGET_DIR:-${CARGO_TARGET_DIR:-$scratch/target}}

set -- --manifest-path rust/Cargo.toml --target-dir "$target" --profile "$profile"
if [ -f rust/vendor.tar.xz ]; then
  tar -xJf rust/vendor.tar.xz -C "$scratch"
  set -- "$@" --offline --jobs 2 \
    --config 'source.crates-io.replace-with="vendored"' \
    --config "source.vendored.directory='$scratch/vendor'"
fi
cargo build --lib "$@"

[ "$profile" = dev ] && profile=debug
cp "$target/$profile/libleafwise.a" "$library"
