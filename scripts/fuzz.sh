#!/usr/bin/env bash
# ./dev fuzz [TARGET...] fuzzes each parser, or those named, under ASan and UBSan. Each gets
# CUPEL_FUZZ_SECONDS (60). What it learns is kept under build/fuzz, and a finding is written among
# the seeds as found-*, where the unit tests run it from then on.
set -euo pipefail
source scripts/environments.sh

seeds=tests/fuzz/seeds
if [[ $# -eq 0 ]]; then set -- "$seeds"/*; fi
for target in "${@##*/}"; do
  if [[ ! -d $seeds/$target ]]; then
    echo "error: there is no fuzz target \"$target\"" >&2
    echo "  hint: choose from $(basename -a "$seeds"/* | xargs)" >&2
    exit 2
  fi
done
if [[ -z ${CUPEL_NO_BUILD:-} ]]; then build cupel_fuzz; fi

status=0
for target in "${@##*/}"; do
  corpus=build/fuzz/$target
  mkdir -p "$corpus"
  if CUPEL_FUZZ_TARGET=$target "build/$CUPEL_PRESET/cupel_fuzz" "$corpus" "$seeds/$target" \
    -max_total_time="${CUPEL_FUZZ_SECONDS:-60}" -max_len=4096 -timeout=20 \
    -artifact_prefix="$seeds/$target/found-" >"$corpus.log" 2>&1; then
    echo "$target: $(tail -n 1 "$corpus.log")"
  else
    echo "$target: FAILED; see $corpus.log"
    status=1
  fi
done
exit $status
