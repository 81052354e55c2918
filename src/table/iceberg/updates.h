// A change in the form of Iceberg's REST protocol: requirements that the table must meet, and
// updates to its metadata. A missing or mistyped member throws Json::exception.
#pragma once

#include "base/json_fwd.h"
#include "table/iceberg/metadata.h"

namespace cupel::iceberg {

// `metadata` is null for an absent table. Throws kConflict for a requirement that is not met.
void CheckRequirements(const Json& requirements, const TableMetadata* metadata);

// Throws kUsage for updates that are unknown or would leave the metadata unsound, and kConflict for
// a snapshot that was numbered before another commit.
void ApplyUpdates(const Json& updates, TableMetadata& metadata);

// Gives new metadata the layout and properties of a CreateTableRequest, with fresh field ids.
void ApplyCreation(const Json& request, TableMetadata& metadata);

}  // namespace cupel::iceberg
