#!/usr/bin/env bash
# ./dev test [--long] [FILTER] runs the unit and behaviour tests, and the lint. With a filter it runs
# only the tests that have it in their name or path. --long runs the longer variants instead.
set -euo pipefail
source scripts/environments.sh

marks="not long"
if [[ ${1:-} == --long ]]; then
  marks=long
  shift
fi
filter=${1:-}
if [[ -z ${CUPEL_DATA:-} ]]; then
  echo "CUPEL_DATA is not set, so the tests on public data are left out (see docs/architecture.md)." >&2
  marks+=" and not real_data"
fi

build all
need test delta stack
bash scripts/browser.sh
if [[ $marks != long* ]]; then "build/$CUPEL_PRESET/cupel_tests" --gtest_brief=1 --gtest_filter="*$filter*"; fi

# With a filter, one of the two groups may have no test, for which pytest exits with 5.
behaviour() {
  PATH=$CUPEL_ENVS/test/bin:$PATH python -m pytest -q --durations=10 -k "$filter" "$@" ||
    [[ $? == 5 && -n $filter ]]
}
# The lint takes the processor time that the tests leave idle.
lint_log=build/lint.log
if [[ -z $filter && $marks != long* ]]; then
  nice -n 19 bash scripts/lint.sh >$lint_log 2>&1 &
  lint=$!
fi
failed=0
behaviour -m "$marks and not stack" -n "$(nproc)" --dist worksteal || failed=1
behaviour -m "$marks and stack" || failed=1 # These share one set of servers.
if [[ -n ${lint:-} ]]; then
  wait "$lint" || failed=1
  cat $lint_log >&2
fi
exit $failed
