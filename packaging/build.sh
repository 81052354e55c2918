#!/usr/bin/env bash
# Run by rattler-build, in a copy of the sources.
set -euo pipefail
export CUPEL_ENVS=$PWD/.envs
source scripts/environments.sh
mkdir -p "$CUPEL_ENVS/build/include"
fetch_duckdb_header

export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
cmake --preset "$CUPEL_PRESET" -DCUPEL_TESTS=OFF -DCUPEL_PYTHON=OFF -DCMAKE_PREFIX_PATH="$PREFIX" \
  -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_INSTALL_LIBDIR=lib \
  -DDUCKDB_INCLUDE_DIR="$CUPEL_ENVS/build/include"
cmake --build "build/$CUPEL_PRESET" --parallel "$CPU_COUNT"
cmake --install "build/$CUPEL_PRESET" --strip
