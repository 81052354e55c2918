#pragma once

#include <cstdlib>
#include <initializer_list>
#include <string>

namespace cupel {

// The value of the first of these environment variables that is set and not empty, or "".
inline std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

}  // namespace cupel
