#pragma once

#include <string_view>

#include "formats/encoding.h"
#include "formats/records.h"

namespace cupel::bronze {

bool LooksLikeJson(std::string_view start);

// An array of objects, objects one after another, or one object that wraps such an array, as in
// {"data": […]}. Each key is a column. `lines` says that there is one record a line.
RecordFile OpenJson(const TextSource& source, bool lines);

}  // namespace cupel::bronze
