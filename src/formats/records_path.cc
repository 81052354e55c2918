#include "formats/records_path.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/json_text.h"

namespace cupel::bronze {
namespace {

constexpr size_t kKeysToName = 8;

}  // namespace

RecordsPath::RecordsPath(const std::string& dotted) : keys_(Split(dotted, '.')) {}

std::optional<RecordsPath::Step> RecordsPath::Next(std::string_view text, size_t at, int64_t line) {
  const char first = text[at];
  if (depth_ > 0 && first == '"') return PassMember(text, at, line);
  if (depth_ > 0 && first == '}') {
    if (!found_) {
      Refuse(line, fmt::format("the object that ends there has no \"{}\"{}", keys_[depth_ - 1],
                               others_.empty() ? "" : ", but has " + Join(others_, ", ")));
    }
    --depth_;
  } else if (depth_ == 0 && first == '{') {
    depth_ = 1;
    found_ = false;
    others_.clear();
  } else if (depth_ == 0 && first == (in_pages_ ? ']' : '[')) {
    in_pages_ = !in_pages_;
  } else {
    throw Error(ErrorKind::kData, fmt::format("it is not valid JSON in line {}", line));
  }
  return Step{.end = at + 1};
}

std::optional<RecordsPath::Step> RecordsPath::PassMember(std::string_view text, size_t at,
                                                         int64_t line) {
  const size_t key_end = EndOfValue(text, at);
  const size_t value = key_end == kNowhere ? text.size() : Skip(text, key_end, " \t\r\n:");
  if (value == text.size()) return std::nullopt;
  const Json key = Json::parse(text.substr(at, key_end - at), nullptr, false);
  const bool wanted = key == keys_[depth_ - 1];
  const bool last = depth_ == keys_.size();
  if (wanted && text[value] == (last ? '[' : '{')) {
    found_ = found_ || last;
    depth_ += last ? 0 : 1;
    others_.clear();
    return Step{.end = value + 1, .opens_records = last};
  }
  const size_t end = EndOfValue(text, value);
  if (end == kNowhere) return std::nullopt;
  if (!wanted) {
    if (key.is_string() && others_.size() < kKeysToName) others_.push_back(DumpJson(key));
    return Step{.end = end};
  }
  if (!last || (text[value] != '{' && Trim(text.substr(value, end - value)) != "null")) {
    Refuse(line, fmt::format("\"{}\" is not an {}", keys_[depth_ - 1], last ? "array" : "object"));
  }
  found_ = true;
  return text[value] == '{' ? Step{.end = value, .record_end = end} : Step{.end = end};
}

void RecordsPath::Refuse(int64_t line, const std::string& why) const {
  throw Error(ErrorKind::kData,
              fmt::format("it has no records at {}: in line {}, {}", Join(keys_, "."), line, why),
              "correct `records` under `read:`, or land the file again if it holds an error");
}

}  // namespace cupel::bronze
