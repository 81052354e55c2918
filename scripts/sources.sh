# shellcheck shell=bash
# `sources PATTERN...` prints the project's files that match, committed or not.
sources() {
  local file
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    if [[ -f $file ]]; then echo "$file"; fi
  done
}
