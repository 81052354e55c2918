// JSON tells "amount" from "Amount", and SQL does not. Two such keys are one column, unless some
// record of the file has both.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

namespace cupel::bronze {

// Of one file. Safe across threads.
class JsonKeys {
 public:
  struct Column {
    std::string name;
    std::string notice;
  };

  // `find_twins` reads the whole file, and gives in lower case the keys that a record has in two
  // spellings. It is called at most once, and only when a second spelling shows.
  explicit JsonKeys(std::function<std::set<std::string>()> find_twins)
      : find_twins_(std::move(find_twins)) {}

  Column ColumnOf(const std::string& key);
  // A nested key stays as it is spelled, and SQL finds only that spelling. `parent` tells its
  // object from those at other paths. Empty unless it is a second spelling.
  std::string NoticeOfMember(size_t parent, const std::string& key);

 private:
  std::function<std::set<std::string>()> find_twins_;
  std::mutex mutex_;
  std::map<std::string, std::string> first_spellings_;  // By lower case.
  std::map<std::pair<size_t, std::string>, std::string> first_members_;
  std::string member_notice_;
  std::optional<std::set<std::string>> twins_;
};

}  // namespace cupel::bronze
