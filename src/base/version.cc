#include "base/version.h"

namespace cupel {

std::string_view Version() { return CUPEL_VERSION; }

}  // namespace cupel
