#!/bin/sh
# Builds the C library, and puts it in build/c with its header. Cargo gets the arguments.
set -eu
cd "$(dirname "$0")/../.."
cargo build --release -p leafwise-c --lib "$@"

from=${CARGO_TARGET_DIR:-target}/release
to=build/c/lib
rm -rf build/c && mkdir -p $to
cp -R LICENSE rust/c/include build/c
case $(uname) in
Darwin)
    cp "$from/liblib_lightgbm.dylib" $to/lib_lightgbm.dylib
    cp "$from/liblib_lightgbm.a" $to/lib_lightgbm.a
    ;;
MINGW* | MSYS*)
    cp "$from/lib_lightgbm.dll" $to
    cp "$from/lib_lightgbm.dll.lib" $to/lib_lightgbm.lib
    cp "$from/lib_lightgbm.lib" $to/lib_lightgbm_static.lib
    ;;
*)
    cp "$from/liblib_lightgbm.so" $to/lib_lightgbm.so
    cp "$from/liblib_lightgbm.a" $to/lib_lightgbm.a
    ;;
esac
