// What a run has to tell of its files. Each thing is said once, however many files it is true of.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace cupel::bronze {

class FileNotices {
 public:
  // Of the notices with one `topic`, the first is said, with the number of other files.
  void Add(const std::string& topic, const std::string& source, const std::string& text);
  std::vector<std::string> All() const;

 private:
  struct Notice {
    std::string source;
    std::string text;
    int64_t others = 0;
  };

  std::vector<Notice> notices_;
  std::map<std::string, size_t> places_;  // By topic.
};

}  // namespace cupel::bronze
