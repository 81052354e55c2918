// What to send to a REST catalog so that its table becomes ours. Its table shares our manifests, so
// it must have our field ids, spec ids and sequence numbers. These functions send nothing.
#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "table/iceberg/metadata.h"
#include "table/table.h"

namespace cupel {

enum class Authorship { kOurs, kMadeByOther, kChangedByOther };
// Every commit of ours notes in the table's properties what it left there.
Authorship AuthorshipOf(const iceberg::TableMetadata& theirs, const std::string& project);

// False if only a new table can hold this version.
bool CanFollow(const iceberg::TableMetadata& theirs, const Table& table);

// A staged CreateTableRequest. Some catalogs build on it, and all number its fields from 1. So it
// has the columns up to those of our first partition spec, in the order of their ids.
Json StageRequest(const Table& table, const std::string& name);

// A CommitTableRequest. Without `theirs` it creates the table, at `location`.
Json CommitRequest(const Table& table, const iceberg::TableMetadata* theirs,
                   const std::string& project, const std::string& location);

std::optional<std::string> DifferenceOf(const iceberg::TableMetadata& theirs, const Table& table);

}  // namespace cupel
