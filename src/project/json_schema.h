// The JSON Schema of project files, for editors: the files of schema/.
#pragma once

#include <vector>

#include "base/embedded_file.h"

namespace cupel {

// cupel.json, bronze.json, silver.json, gold.json, stream.json, endpoint.json and test.json, each
// for one kind of file, and definitions.json, which must stand beside them.
std::vector<EmbeddedFile> JsonSchemaFiles();

}  // namespace cupel
