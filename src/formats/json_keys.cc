#include "formats/json_keys.h"

#include <fmt/format.h>

#include "base/text.h"

namespace cupel::bronze {

JsonKeys::Column JsonKeys::ColumnOf(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const std::string lower = Lower(key);
  const std::string& first = first_spellings_.try_emplace(lower, key).first->second;
  if (key == first) return {key};
  if (!twins_) twins_ = find_twins_();
  const std::string both = fmt::format(R"(the keys "{}" and "{}" differ only in case)", first, key);
  if (!twins_->contains(lower)) return {first, both + ", and are read as one column"};
  return {key, both + ", but a record has both, so they are two columns, of which one has a "
                      "suffix such as _2"};
}

}  // namespace cupel::bronze
