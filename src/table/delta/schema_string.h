// Between a schema and Delta's schemaString.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "table/schema.h"

namespace cupel::delta {

enum class ColumnMapping { kNone, kName, kId };

struct MappedSchema {
  Schema schema;
  ColumnMapping mapping = ColumnMapping::kNone;
  std::map<int, std::string> physical_names;  // By field id. A field left out has its own name.

  // What files, statistics and partition values call the field.
  const std::string& PhysicalName(const Field& field) const;
};

// Delta has no time of day, UUID or fixed: the first shows as a long, and the others as binary.
std::string FormatSchemaString(const MappedSchema& mapped);

// Field ids are the log's under column mapping, and made up otherwise. Throws kData, or
// kUnsupported naming a type.
MappedSchema ParseSchemaString(std::string_view text, ColumnMapping mapping);

}  // namespace cupel::delta
