// The certificate authorities that this machine trusts.
#pragma once

#include <string>

namespace cupel {

// The system's bundle, or "" if it has none. Our libraries were built elsewhere, and would look for
// one there.
std::string SystemAuthorities();

}  // namespace cupel
