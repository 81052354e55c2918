// Metadata files: their bytes, their names, and the hint that names the current one.
//
// A file is <table>/metadata/00007-<uuid>.metadata.json, as catalogs name them, so that racing
// writers never want one name. version-hint.text holds "00007-<uuid>".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/storage.h"
#include "table/iceberg/metadata.h"

namespace cupel::iceberg {

// Reads format versions 1 and 2, plain or gzipped. Throws kData or kUnsupported, naming `location`.
TableMetadata ParseMetadata(std::string bytes, const std::string& location);
// Always format version 2. Equal metadata gives equal bytes.
std::string FormatMetadata(const TableMetadata& metadata);

// The number in the name of a metadata file, ours or another writer's. Empty for any other file.
std::optional<int64_t> MetadataVersion(std::string_view location);
// A new name for the version that follows `previous`, which is empty for a new table.
std::string NextMetadataLocation(std::string_view table_location, std::string_view previous);

// `table_location` is TableMetadata::location.
std::string VersionHintLocation(std::string_view table_location);
std::string VersionHint(std::string_view metadata_location);
// The file that the hint names, or without a hint, the one of the highest version.
std::optional<std::string> FindMetadataFile(Storage& storage, std::string_view table_location);

}  // namespace cupel::iceberg
