#!/usr/bin/env bash
# ./dev dist leaves a tarball in build/dist, whose bin/cupel runs wherever it is unpacked.
set -euo pipefail
source scripts/environments.sh

bundle dist cupel
