#pragma once

#include <string>

#include "project/project.h"

namespace cupel::bronze {

// Changes when the same bytes might give other rows. It is stored, so a setting that is not given
// has no part in it.
std::string Fingerprint(const ReadSettings& read);

}  // namespace cupel::bronze
