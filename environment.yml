# What building and running Cupel needs. Tools and peers for tests are in environments/.
name: cupel
channels: [conda-forge]
dependencies:
  - clangxx
  - gxx
  - cmake >=3.28
  - ninja
  - ccache
  - mold
  - pkg-config
  - nodejs
  - python =3.12
  - nanobind
  - libduckdb =1.5.1
  - duckdb-extension-httpfs =1.5.1
  - aws-sdk-cpp
  - cli11
  - cpp-httplib
  - croaring
  - fmt
  - expat
  - minizip
  - gtest
  - libcurl
  - libedit
  - libhwy
  - libiconv
  - libpq
  - librdkafka
  - libsqlite
  - nlohmann_json
  - openssl
  - simdjson
  - snappy
  - xxhash
  - yaml-cpp
  - zlib
  - zstd
