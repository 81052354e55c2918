// The first layer of a row query with `explode`: one row for each element of a list.
#pragma once

#include <string>

#include "transform/rules/row_layers.h"

namespace cupel {

// Pushes the layers, and adds the element and its place to the source's columns. Returns the name
// of the exploded column; empty if the list is computed.
std::string ExplodeRows(const Explode& explode, duck::Session& session, RowSource& source,
                        RowLayers& layers, RowQuery& query);

}  // namespace cupel
