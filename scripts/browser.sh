#!/usr/bin/env bash
# Makes sure of a Chromium for the tests of the web pages. conda-forge has none, so it is the
# system's: one on PATH, the one that CUPEL_CHROMIUM names, or Debian's package.
set -euo pipefail

for name in "${CUPEL_CHROMIUM:-chromium}" chromium-browser google-chrome; do
  if command -v "$name" >/dev/null; then exit 0; fi
done
if [[ $EUID -ne 0 ]] || ! command -v apt-get >/dev/null; then
  echo "error: the tests of the web pages need Chromium" >&2
  echo "  hint: install it (sudo apt-get install chromium), or name one in CUPEL_CHROMIUM" >&2
  exit 2
fi
echo "Installing Chromium..." >&2
apt-get update -qq >&2
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
  chromium fonts-dejavu-core fonts-inter >/dev/null
