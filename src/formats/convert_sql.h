#pragma once

#include <string>

#include "table/schema.h"

namespace cupel::bronze {

// SQL that turns a value into a type that was chosen to hold it. Members of structs are matched by
// name, whatever the case, and nested values that must become text become JSON.
std::string ConvertSql(const std::string& value, const Type& from, const Type& to);

}  // namespace cupel::bronze
