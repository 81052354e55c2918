#!/usr/bin/env bash
# ./dev bench [NAME] [OPTION...] runs bench/NAME.py, or bench/pipeline.py, on the optimised build.
set -euo pipefail
source scripts/environments.sh

name=pipeline
if [[ $# -gt 0 && $1 != -* ]]; then
  name=$1
  shift
fi
if [[ ! -f bench/$name.py ]]; then
  echo "error: there is no benchmark \"$name\"" >&2
  echo "  hint: choose from $(basename -s .py bench/[a-z]*.py | xargs)" >&2
  exit 2
fi
if [[ -z ${CUPEL_NO_BUILD:-} ]]; then build cupel; fi
need test
# As a module of the package, so that no benchmark hides one of Python's own.
PYTHONPATH=$PWD:$PWD/tests exec "$CUPEL_ENVS/test/bin/python" -m "bench.$name" "$@"
