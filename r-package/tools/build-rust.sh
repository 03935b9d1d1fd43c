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
# On Windows, cargo would not understand the shell's own paths.
if command -v cygpath >/dev/null; then scratch=$(cygpath -m "$scratch"); fi
target=${LEAFWISE_CARGO_TARGET_DIR:-${CARGO_TARGET_DIR:-$scratch/target}}

# Outside a clone of the repository, the package uses its own copy of the core.
if [ ! -f ../../rust/core/Cargo.toml ]; then
  [ -d rust/core ] || "$R_HOME/bin/Rscript" ../tools/fetch-core.R
  sed 's|"../../../rust/core"|"core"|' rust/Cargo.toml >"$scratch/Cargo.toml"
  cp "$scratch/Cargo.toml" rust
fi

set -- --manifest-path rust/Cargo.toml --target-dir "$target" --profile "$profile"
if [ -f rust/vendor.tar.xz ]; then
  tar -xJf rust/vendor.tar.xz -C "$scratch"
  set -- "$@" --offline --jobs 2 \
    --config 'source.crates-io.replace-with="vendored"' \
    --config "source.vendored.directory='$scratch/vendor'"
fi
cargo build --lib "$@"

[ "$profile" = dev ] && profile=debug
cp "$target/${CARGO_BUILD_TARGET:-.}/$profile/libleafwise.a" "$library"
