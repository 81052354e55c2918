// Turns a change into a snapshot: new manifests, a manifest list, and its place in the metadata.
//
// Manifests that the change leaves alone are shared with the parent. Small ones are merged with
// others of their size, so a list stays short and a file's entry is rewritten a few times in all.
#pragma once

#include <string>
#include <vector>

#include "storage/storage.h"
#include "table/iceberg/manifest_reader.h"

namespace cupel::iceberg {

// Makes the new snapshot current in `metadata`. Each file is added to `written` before it is
// written. Throws kConflict when a file to remove is not in the table.
void AddSnapshot(const Change& change, TableMetadata& metadata, ManifestReader& reader,
                 Storage& storage, std::vector<std::string>& written);

}  // namespace cupel::iceberg
