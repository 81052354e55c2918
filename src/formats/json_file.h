#pragma once

#include <string_view>

#include "formats/encoding.h"
#include "formats/records.h"

namespace cupel::bronze {

bool LooksLikeJson(std::string_view start);

// An array of objects, objects one after another, or one object that wraps such an array, as in
// {"data": […]}. Each key is a column. `lines` says that there is one record a line. `records`,
// unless it is empty, holds the keys that lead to the array in each of the file's objects.
RecordFile OpenJson(const TextSource& source, bool lines, const std::string& records);

}  // namespace cupel::bronze
