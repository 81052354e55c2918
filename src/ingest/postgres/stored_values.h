// The last values that bronze has for some keys, in PostgreSQL's text.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "ingest/rows/event_table.h"

namespace cupel::postgres {

using RowKey = std::vector<std::string>;
using StoredValues = std::map<std::pair<RowKey, size_t>, std::string>;  // None that is NULL.

// Columns are given by their places in the table.
StoredValues ReadStoredValues(bronze::EventTable& events, const std::vector<size_t>& key,
                              const std::set<RowKey>& keys, const std::set<size_t>& columns,
                              Lakehouse& lakehouse);

}  // namespace cupel::postgres
