// The Avro schemas of manifests and manifest lists, as JSON. The spec fixes every name and id.
#pragma once

#include <string>
#include <vector>

#include "table/partition.h"

namespace cupel::iceberg {

// `types` are those of the spec's partition values.
std::string ManifestSchema(const PartitionSpec& spec, const std::vector<Type>& types);
std::string ManifestListSchema();

// The size of the Avro fixed that holds a decimal.
size_t DecimalSize(int precision);

}  // namespace cupel::iceberg
