# The conda package. `./dev package` builds it, from this checkout or from a git URL.
context:
  git_url: ${{ env.get("CUPEL_GIT_URL", default="") }}

package:
  name: cupel
  version: 0.2.0

source:
  - if: git_url != ""
    then:
      git: ${{ git_url }}
    else:
      path: ..

build:
  number: 0
  script:
    file: build.sh

requirements:
  build:
    - clangxx
    - gxx
    - cmake >=3.28
    - ninja
    - ccache
    - mold
    - pkg-config
    - nodejs
  host:
    - libgcc
    - libstdcxx
    - libduckdb ==1.5.1
    - aws-sdk-cpp
    - cli11
    - cpp-httplib
    - croaring
    - expat
    - fmt
    - libcurl
    - libedit
    - libhwy
    - libiconv
    - libpq
    - librdkafka
    - libsqlite
    - minizip
    - nlohmann_json
    - openssl
    - simdjson
    - snappy
    - xxhash
    - yaml-cpp
    - zlib
    - zstd
  run:
    - ${{ pin_compatible("libgcc", upper_bound=None) }}
    - ${{ pin_compatible("libstdcxx", upper_bound=None) }}
    - libduckdb ==1.5.1
    - duckdb-extension-httpfs ==1.5.1

tests:
  - script:
      - cupel --version
      - cupel demo demo --rows 20000
      - cupel verify --deep -C demo

about:
  summary: A medallion lakehouse in one program, over Iceberg and Delta tables
  license: Apache-2.0
  license_file: [LICENSE, NOTICE, packaging/licenses/]
