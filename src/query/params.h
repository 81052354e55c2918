#pragma once

#include <map>
#include <string>

#include "engine/rows.h"

namespace cupel::sql {

struct Param {
  std::string type;  // A SQL type.
  Rows::Cell value;
};
using Params = std::map<std::string, Param>;  // For $name.

}  // namespace cupel::sql
