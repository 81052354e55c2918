#include "formats/json_text.h"

#include <algorithm>

#include "base/json.h"
#include "formats/limits.h"

namespace cupel::bronze {

size_t Skip(std::string_view text, size_t at, std::string_view any) {
  return std::min(text.find_first_not_of(any, at), text.size());
}

char At(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

size_t EndOfValue(std::string_view text, size_t at) {
  if (std::string_view("{[\"").find(At(text, at)) == kNowhere) {
    return text.find_first_of(",]}\r\n", at + 1);
  }
  int depth = 0;
  for (bool in_string = false; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string && c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if ((c == '{' || c == '[') && ++depth > 2 * kMaxNesting) RefuseDeepNesting();
    if (c == '}' || c == ']') --depth;
    if (depth == 0) return at + 1;
  }
  return kNowhere;
}

JsonParts::JsonParts(std::string_view nested) {
  for (size_t at = 1; at + 1 < nested.size(); ++at) {
    const auto take = [&] {
      const size_t start = std::exchange(at, EndOfValue(nested, at));
      return nested.substr(start, at - start);
    };
    Part& part = parts_.emplace_back();
    if (nested.front() == '{') {
      part.key = Unquoted(take());
      ++at;
    }
    const std::string_view value = take();
    if (value.front() == '"') {
      part.cell = Cell::Of(Unquoted(value), Cell::Form::kString);
    } else if (value.front() == '{' || value.front() == '[') {
      part.cell = Cell::Of(value, Cell::Form::kNested);
    } else if (value != "null") {
      part.cell = Cell::Of(value, Cell::Form::kLiteral);
    }
  }
}

std::string_view JsonParts::Unquoted(std::string_view quoted) {
  if (quoted.find('\\') == kNowhere) return quoted.substr(1, quoted.size() - 2);
  return unescaped_.emplace_back(ParseJson(quoted, "a JSON string").get<std::string>());
}

}  // namespace cupel::bronze
