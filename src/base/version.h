#pragma once

#include <string_view>

namespace cupel {

std::string_view Version();

}  // namespace cupel
