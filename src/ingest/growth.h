// Files that are only ever added to, such as logs.
#pragma once

#include "catalog/records.h"
#include "ingest/originals.h"

namespace cupel::bronze {

// Whether the file is plain text that starts with all the bytes of `before`, and has more.
bool OnlyGrew(const Load& before, const Original& now, Lakehouse& lakehouse);

}  // namespace cupel::bronze
