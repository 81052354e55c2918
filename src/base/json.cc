#include "base/json.h"

#include <fmt/format.h>

#include "base/error.h"

namespace cupel {
namespace {

constexpr int kMaxDepth = 1000;

// Copying and printing a value recurse, so depth is checked before one is made.
bool NestedTooDeep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      if (c == '\\') ++i;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '[' || c == '{') {
      if (++depth > kMaxDepth) return true;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return false;
}

}  // namespace

Json ParseJson(std::string_view text, std::string_view what) {
  if (NestedTooDeep(text)) {
    throw Error(ErrorKind::kData, fmt::format("{} is nested more than {} deep", what, kMaxDepth));
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw Error(ErrorKind::kData,
                fmt::format("{} is not JSON: {}", what, cause.substr(cause.find("] ") + 2)));
  }
}

std::string DumpJson(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace cupel
