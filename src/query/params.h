#pragma once

#include <map>
#include <string>

#include "engine/rows.h"

namespace cupel::sql {

struct Param {
  std::string
      type;  // A SQL type. Empty: as a quoted literal, the value takes the type that it needs.
  Rows::Cell value;
};
using Params = std::map<std::string, Param>;  // For $name.

}  // namespace cupel::sql
