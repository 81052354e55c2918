#include "ingest/notices.h"

#include <fmt/format.h>

#include "base/text.h"

namespace cupel::bronze {

void FileNotices::Add(const std::string& topic, const std::string& source,
                      const std::string& text) {
  const auto [place, added] = places_.try_emplace(topic, notices_.size());
  if (added) {
    notices_.push_back({source, text});
  } else {
    ++notices_[place->second].others;
  }
}

std::vector<std::string> FileNotices::All() const {
  std::vector<std::string> all;
  all.reserve(notices_.size());
  for (const Notice& notice : notices_) {
    all.push_back(notice.source + notice.text);
    if (notice.others > 0) {
      all.back() += fmt::format(" (likewise {})", Counted(notice.others, "other file"));
    }
  }
  return all;
}

}  // namespace cupel::bronze
