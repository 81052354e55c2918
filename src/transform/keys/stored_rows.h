// Finds rows in a table's files, by their keys or by their places.
#pragma once

#include <string>
#include <vector>

#include "engine/engine.h"
#include "table/table.h"

namespace cupel {

std::vector<Field> FieldsNamed(const Schema& schema, const std::vector<std::string>& names);

// SQL for after "FROM … AS r", which keeps the rows whose key is in the relation `keys`. NULLs
// equal each other. Where it can, it lets the engine pass over parts of files. It ends in a WHERE.
std::string WithKeyIn(const std::string& keys, const std::vector<Field>& key, Engine& engine);

// For the rows whose key is in the relation `keys`. It asks for the key's columns and `also`.
RowSearch SearchFor(const std::string& keys, const std::vector<Field>& key,
                    std::vector<std::string> also);

// SQL for after FROM: the scan's rows whose key is in `keys`, as `r`, with PlaceColumns. Of the
// table's columns it may have only the key and `also`. It ends in a WHERE.
std::string StoredWithKeyIn(const Scan& scan, std::vector<std::string> also,
                            const std::string& keys, const std::vector<Field>& key, Engine& engine);

// A condition on the row `r`, which is true if its column has a value of the column `key` of
// `keys`, and lets the engine pass over parts of files.
std::string WithinRangeOf(const std::string& keys, const std::string& key, const Field& column,
                          Engine& engine);

// Leaves out the files whose ranges hold none of the keys.
Scan WithinKeyRanges(const Table& table, Scan scan, const std::string& keys,
                     const std::vector<Field>& key, Engine& engine);

// A query for the PlaceColumns of a relation.
std::string PlacesOf(const std::string& from);

// A relation of the rows at `places`, with PlaceColumns; empty text if there are none. It opens
// only the files that hold one.
std::string RowsAt(const Scan& scan, const std::string& places, Engine& engine);

// The same for the rows that have one of the keys. Files that hold none are read only for the key.
std::string RowsWithKeys(const Scan& scan, const std::string& keys, const std::vector<Field>& key,
                         Engine& engine);

}  // namespace cupel
