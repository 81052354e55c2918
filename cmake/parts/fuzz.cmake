# cupel_fuzz, for ./dev fuzz. It has its own sanitized copy of the parsers and of nothing else, so it
# can be built beside any preset. Whatever else they name comes from the preset's own objects.
if(NOT CUPEL_TESTS)
  return()
endif()

set(fuzzed_sources
  engine/parquet/thrift engine/picker/chunk_reader engine/picker/footer engine/picker/page_cache
  engine/picker/page_values
  base/compression base/encoding base/ids base/json base/quote base/text base/time
  ingest/rows/exact_values pgwire/changes pgwire/requests pgwire/types pgwire/values
  storage/location
  table/partition table/schema table/value
  table/delta/actions table/delta/commit_info table/delta/deletion_vector
  table/delta/schema_string table/delta/statistics
  table/iceberg/avro table/iceberg/avro_container table/iceberg/bounds
  table/iceberg/evolution table/iceberg/expiry table/iceberg/manifest table/iceberg/manifest_list
  table/iceberg/manifest_schemas table/iceberg/metadata table/iceberg/metadata_file
  table/iceberg/name_mapping table/iceberg/parts_json table/iceberg/updates
  project/grants project/grants_parser
  sql/statements/cursor sql/statements/parse_definition sql/statements/parse_row_change
  sql/statements/statement sql/tokens
  formats/csv_splitter formats/number_text formats/time_text
  eventlog/events eventlog/frame)
list(TRANSFORM fuzzed_sources REPLACE "(.+)" "src/\\1.cc")

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=undefined)
add_executable(cupel_fuzz EXCLUDE_FROM_ALL
  tests/fuzz/fuzzer.cc tests/fuzz/targets.cc ${fuzzed_sources})
add_library(cupel_unfuzzed STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:cupel_core>)
target_link_libraries(cupel_fuzz PRIVATE cupel_unfuzzed cupel_settings)
target_compile_options(cupel_fuzz PRIVATE ${sanitizers} -O1 -g1 -ffunction-sections -fdata-sections)
target_compile_definitions(cupel_fuzz PRIVATE _GLIBCXX_ASSERTIONS)
target_link_options(cupel_fuzz PRIVATE ${sanitizers} LINKER:--gc-sections)

target_sources(cupel_tests PRIVATE tests/fuzz/seeds_test.cc tests/fuzz/targets.cc)
set_source_files_properties(tests/fuzz/seeds_test.cc PROPERTIES
  COMPILE_DEFINITIONS CUPEL_FUZZ_SEEDS="${PROJECT_SOURCE_DIR}/tests/fuzz/seeds")
