// The columns that say where a row of bronze came from, and what was wrong with it.
#pragma once

#include "table/table.h"

namespace cupel {

inline constexpr const char* kLoadIdColumn = "_load_id";
inline constexpr const char* kItemColumn = "_item";  // An element's place in its list, from 0.
inline constexpr const char* kRowColumn = "_row";
inline constexpr const char* kSourceFileColumn = "_source_file";
inline constexpr const char* kIngestedAtColumn = "_ingested_at";
// A table has these two once a row needs them. Silver quarantines a row whose problem is not NULL,
// as `unreadable`; the rescued JSON holds the line, or the values that did not fit.
inline constexpr const char* kProblemColumn = "_problem";
inline constexpr const char* kRescuedColumn = "_rescued";

// Whether it is a bronze table of files, whose rows must then stay where they are.
inline bool NumbersRowsByPlace(const Table& table) {
  return table.name().layer() == Layer::kBronze && table.pipeline_owned() &&
         table.schema().Find(kRowColumn) == nullptr;
}

}  // namespace cupel
