#!/usr/bin/env bash
# ./dev lint [FILE.cc...] checks the format, lint and types of every source. A warning is an error.
set -euo pipefail
source scripts/environments.sh
source scripts/sources.sh

need build test
export PATH=$CUPEL_ENVS/test/bin:$PATH

# clang-tidy reads only precompiled headers of its own version, so it gets its own, and with them
# its own flags. They make it several times faster.
tidy() {
  local libraries=$CUPEL_ENVS/build headers=build/lint
  local flags=(-std=c++20 -Wall -Wextra -Wno-missing-field-initializers -Isrc -Iinclude -Itests
    -DFMT_SHARED -DCPPHTTPLIB_OPENSSL_SUPPORT -DCUPEL_VERSION='"0"' -DCUPEL_FUZZ_SEEDS='""'
    -isystem "$libraries/include" -isystem "$libraries/include/editline"
    -isystem "$libraries/include/python3.12"
    -isystem "$libraries/lib/python3.12/site-packages/nanobind/include"
    --sysroot="$(echo "$libraries"/*-conda-linux-gnu/sysroot)"
    --gcc-install-dir="$(echo "$libraries"/lib/gcc/*/*)")
  mkdir -p $headers
  clang-22 --no-default-config -x c++-header "${flags[@]}" -c cmake/precompiled.h -o $headers/all.pch
  printf '%s\n' "$@" | xargs -P "$(nproc)" -I{} \
    clang-tidy --quiet {} -- "${flags[@]}" -include-pch $headers/all.pch 2>&1 |
    { grep -v 'warnings\? generated' || true; }
}

if [[ $# -gt 0 ]]; then
  tidy "$@"
  exit
fi
sources '*.cc' '*.h' | xargs -P "$(nproc)" -n 50 clang-format --dry-run --Werror
ruff format --check --quiet
ruff check --quiet
mypy --no-error-summary bench python/cupel packaging/*.py
sources dev .ci/run '*.sh' | xargs shellcheck --external-sources
bash scripts/web.sh lint
mapfile -t files < <(sources '*.cc')
tidy "${files[@]}"
echo "Lint is clean." >&2
