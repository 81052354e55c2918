# The libraries of environment.yml, as one target.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(roaring REQUIRED)
find_package(simdjson REQUIRED)
find_package(Snappy REQUIRED)
find_package(hwy REQUIRED)
find_package(httplib REQUIRED)
find_package(CLI11 REQUIRED)
find_package(AWSSDK REQUIRED COMPONENTS s3)
pkg_check_modules(C_LIBRARIES REQUIRED IMPORTED_TARGET
  libcurl libedit libpq libxxhash libzstd rdkafka sqlite3 zlib)
find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_path(DUCKDB_INCLUDE_DIR duckdb.h REQUIRED)
find_library(EXPAT_LIBRARY expat REQUIRED)
find_library(MINIZIP_LIBRARY minizip REQUIRED)
find_library(ICONV_LIBRARY iconv REQUIRED)

add_library(cupel_dependencies INTERFACE)
target_include_directories(cupel_dependencies SYSTEM INTERFACE ${DUCKDB_INCLUDE_DIR})
# DuckDB comes first, as the loader looks for each of its many symbols in the libraries before it.
target_link_libraries(cupel_dependencies INTERFACE ${DUCKDB_LIBRARY}
  Threads::Threads OpenSSL::SSL OpenSSL::Crypto fmt::fmt nlohmann_json::nlohmann_json
  yaml-cpp::yaml-cpp roaring::roaring simdjson::simdjson Snappy::snappy hwy::hwy httplib::httplib
  CLI11::CLI11 aws-cpp-sdk-s3 aws-cpp-sdk-core PkgConfig::C_LIBRARIES
  ${EXPAT_LIBRARY} ${MINIZIP_LIBRARY} ${ICONV_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(cupel_dependencies INTERFACE LINKER:--as-needed)
