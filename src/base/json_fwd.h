// The JSON type, by name only. Headers include this; sources include base/json.h.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace cupel {

using Json = nlohmann::ordered_json;

}  // namespace cupel
