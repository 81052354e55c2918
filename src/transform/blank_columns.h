// A column that has had no value so far is stored as text, or as an integer if Parquet gave it no
// type. That is no reason to refuse SQL which takes it for a time, a number or JSON.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "transform/inputs.h"

namespace cupel {

// Why the SQL does not bind with the inputs as they now are; empty if it does.
using BindFault = std::function<std::string()>;

// Looks for types of the blank columns that `text` mentions with which it binds, and leaves them in
// `inputs`. Those that are `declared`, by column, are tried first. False if there are none.
bool TypeBlankColumns(Inputs& inputs, const std::string& text,
                      const std::vector<std::pair<std::string, std::string>>& declared,
                      const BindFault& fault);

}  // namespace cupel
