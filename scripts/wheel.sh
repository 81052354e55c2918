#!/usr/bin/env bash
# ./dev wheel leaves a wheel in build/dist, with the program, the Python package and their libraries.
set -euo pipefail
source scripts/environments.sh

bundle wheel cupel cupel_python
