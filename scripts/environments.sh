# shellcheck shell=bash
# Sourced by ./dev and its scripts, from the top of the checkout: `need NAME...` and `build TARGET...`.
export CUPEL_ENVS=${CUPEL_ENVS:-$PWD/.envs}
export CUPEL_PRESET=${CUPEL_PRESET:-release}
export CUPEL_BIN=${CUPEL_BIN:-$PWD/build/$CUPEL_PRESET/cupel}
export HOME=${HOME:-$CUPEL_ENVS/home}
export AWS_EC2_METADATA_DISABLED=true NPM_CONFIG_UPDATE_NOTIFIER=false NPM_CONFIG_FUND=false
# The thread sanitizer cannot see how the libraries, which were built without it, keep in step.
export TSAN_OPTIONS="ignore_noninstrumented_modules=1 ${TSAN_OPTIONS:-}"

# conda-forge's Node.js ignores the system's certificates, which a company's mirror depends on.
if [[ -z ${NODE_EXTRA_CA_CERTS:-} && -f /etc/ssl/certs/ca-certificates.crt ]]; then
  export NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt
fi

# conda-forge's libduckdb has no header. The makers' npm package has one, for the same stable C API.
fetch_duckdb_header() {
  local package=duckdb@1.4.4 member=package/src/duckdb/src/include/duckdb.h scratch
  local sha256=cbe6a827284375c5a646b8f27dbd3a00808ce8738b5bbb49c190cb1e08540281
  [[ -f $CUPEL_ENVS/build/include/duckdb.h ]] && return
  scratch=$(mktemp -d)
  (
    cd "$scratch" || exit
    PATH=$CUPEL_ENVS/build/bin:$PATH npm pack --silent "$package" >/dev/null
    tar -xzf ./*.tgz "$member"
    sha256sum --check --quiet <<<"$sha256  $member"
    mv "$member" "$CUPEL_ENVS/build/include/"
  )
  rm -r "$scratch"
}

# Makes each named environment, unless it was made from its file as that now stands.
need() {
  local name file stamp
  for name in "$@"; do
    file=environments/$name.yml
    [[ $name == build ]] && file=environment.yml
    stamp=$CUPEL_ENVS/$name/made-from.yml
    if ! cmp -s "$file" "$stamp"; then
      if ! command -v micromamba >/dev/null; then
        echo "error: micromamba is not on PATH, and Cupel gets its compiler and libraries with it" >&2
        exit 2
      fi
      echo "Making the $name environment..." >&2
      rm -rf "${CUPEL_ENVS:?}/$name"
      micromamba create --quiet --yes --prefix "$CUPEL_ENVS/$name" --file "$file" >&2
      cp "$file" "$stamp"
    fi
    if [[ $name == build ]]; then fetch_duckdb_header; fi
  done
}

configure() {
  need build
  export PATH=$CUPEL_ENVS/build/bin:$PATH
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
  if [[ ! -f build/$CUPEL_PRESET/build.ninja ]]; then
    cmake --preset "$CUPEL_PRESET" --log-level=WARNING >&2
  fi
}

build() {
  configure
  cmake --build "build/$CUPEL_PRESET" --parallel "$(nproc)" --target "$@" >&2
  ln -sf "build/$CUPEL_PRESET/compile_commands.json" .
}

# `bundle wheel|dist TARGET...` builds the targets, and packs them with their libraries.
bundle() {
  local kind=$1
  shift
  if [[ -z ${CUPEL_NO_BUILD:-} ]]; then build "$@"; fi
  need wheel
  PATH=$CUPEL_ENVS/wheel/bin:$CUPEL_ENVS/build/bin:$PATH python packaging/bundle.py \
    "$kind" "build/$CUPEL_PRESET" "$CUPEL_ENVS/build" build/dist
}
