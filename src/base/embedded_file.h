// A file that the build put in the program: see cmake/embed.cmake.
#pragma once

#include <string_view>
#include <vector>

namespace cupel {

struct EmbeddedFile {
  std::string_view path;
  std::string_view bytes;
};

}  // namespace cupel
