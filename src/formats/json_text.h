// Finds its way through JSON by brackets and quotes alone. It checks nothing.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "formats/records.h"

namespace cupel::bronze {

inline constexpr size_t kNowhere = std::string_view::npos;
inline constexpr std::string_view kJsonSpaces = " \t\r\n";

// The first place from `at` on that holds none of `any`, or else the end.
size_t Skip(std::string_view text, size_t at, std::string_view any = kJsonSpaces);
// NUL past the end.
char At(std::string_view text, size_t at);
// The place after the value that starts at `at`, or kNowhere if the text ends first.
size_t EndOfValue(std::string_view text, size_t at);

// The members of an object or the elements of an array, one level down.
class JsonParts {
 public:
  struct Part {
    std::string_view key;
    Cell cell;
  };

  // REQUIRES: `nested` is the text of a kNested cell, and outlives this.
  explicit JsonParts(std::string_view nested);

  const std::vector<Part>& parts() const { return parts_; }

 private:
  std::string_view Unquoted(std::string_view quoted);

  std::vector<Part> parts_;
  std::list<std::string> unescaped_;
};

}  // namespace cupel::bronze
