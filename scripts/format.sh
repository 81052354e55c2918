#!/usr/bin/env bash
# ./dev format puts every source in the project's style.
set -euo pipefail
source scripts/environments.sh
source scripts/sources.sh

need test
export PATH=$CUPEL_ENVS/test/bin:$PATH
sources '*.cc' '*.h' | xargs -P "$(nproc)" -n 50 clang-format -i
ruff check --quiet --select I --fix
ruff format --quiet
bash scripts/web.sh format
