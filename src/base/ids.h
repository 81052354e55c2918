// Random identifiers, from the operating system's generator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace cupel {

std::string RandomBytes(size_t count);
std::string NewUuid();
int64_t NewPositiveId();

}  // namespace cupel
