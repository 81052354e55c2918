#!/usr/bin/env bash
# ./dev web lint|format checks or fixes the sources of the web pages.
set -euo pipefail
source scripts/environments.sh

need build
export PATH=$CUPEL_ENVS/build/bin:$PATH
cd web
if [[ ! node_modules/.package-lock.json -nt package-lock.json ]]; then npm ci --loglevel=error >&2; fi
npm run --silent "${1:-lint}"
