#pragma once

#include <string>

namespace cupel {

// A place in a project file.
struct Origin {
  std::string file;  // Relative to the project.
  int line = 0;

  std::string ToString() const { return line > 0 ? file + ":" + std::to_string(line) : file; }
};

}  // namespace cupel
