#pragma once

#include <string_view>

#include "base/error.h"

namespace cupel::duck {

// One of DuckDB's messages, such as "Binder Error: …", as an error of ours. Its suggestions become
// the hint.
Error TranslateError(std::string_view text);

}  // namespace cupel::duck
