// Walks to the array that `read.records` names, in each object at the top of a JSON file: an API's
// answer, or one page of it after another.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cupel::bronze {

class RecordsPath {
 public:
  struct Step {
    size_t end = 0;
    bool opens_records = false;  // The caller takes the array's elements and its closing bracket.
    size_t record_end = 0;       // If set, a lone record lies between `end` and this.
  };

  // `dotted` is such as data.orders.
  explicit RecordsPath(const std::string& dotted);

  // Passes the bracket or member at `at`. Empty when the text ends first. Throws kData when an
  // object lacks the array, which is then not taken for an empty one.
  std::optional<Step> Next(std::string_view text, size_t at, int64_t line);
  // Whether an object or the array of them is still open.
  bool inside() const { return depth_ > 0 || in_pages_; }

 private:
  std::optional<Step> PassMember(std::string_view text, size_t at, int64_t line);
  [[noreturn]] void Refuse(int64_t line, const std::string& why) const;

  std::vector<std::string> keys_;
  size_t depth_ = 0;  // Of open objects.
  bool in_pages_ = false;
  bool found_ = false;
  std::vector<std::string> others_;  // The first keys of the innermost object.
};

}  // namespace cupel::bronze
