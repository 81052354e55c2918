#include "formats/json_keys.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/limits.h"

namespace cupel::bronze {

JsonKeys::Column JsonKeys::ColumnOf(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const std::string lower = Lower(key);
  const std::string& first = first_spellings_.try_emplace(lower, key).first->second;
  if (key == first) return {key};
  if (!twins_) twins_ = find_twins_();
  const std::string both = fmt::format(R"(the keys "{}" and "{}" differ only in case)", first, key);
  if (!twins_->contains(lower)) return {first, both + ", and are read as one column"};
  return {key, both +
                   ", but a record has both, so they are two columns, of which one has a "
                   "suffix such as _2"};
}

std::string JsonKeys::NoticeOfMember(size_t parent, const std::string& key) {
  const std::scoped_lock lock(mutex_);
  // Keys without end are data, such as the names of users.
  if (first_members_.size() == kMaxColumns) return {};
  const std::string& first = first_members_.try_emplace({parent, Lower(key)}, key).first->second;
  if (key == first) return {};
  if (member_notice_.empty()) {
    member_notice_ = fmt::format(
        R"(nested keys such as "{}" and "{}" differ only in case; SQL finds a member by its exact )"
        "spelling, so read both with coalesce()",
        first, key);
  }
  return member_notice_;
}

}  // namespace cupel::bronze
