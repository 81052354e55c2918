#!/usr/bin/env bash
# ./dev package [GIT_URL] builds the conda package from this checkout, or from the head of a git
# repository. It leaves a channel at build/package, or at CUPEL_CHANNEL.
set -euo pipefail
source scripts/environments.sh

need package
channel=$(realpath -m "${CUPEL_CHANNEL:-build/package}")
mkdir -p "$channel"
CUPEL_GIT_URL=${1:-} PATH=$CUPEL_ENVS/package/bin:$PATH rattler-build build \
  --recipe packaging/recipe.yaml --channel conda-forge --output-dir "$channel" \
  --no-build-id --env-isolation none >&2
echo "Install it with: micromamba create -n cupel -c file://$channel -c conda-forge cupel"
