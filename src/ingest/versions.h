// What a landed file is to a table: a new name, a new version, or bytes that the table has already.
// It goes by names and hashes alone, and reads nothing.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "catalog/records.h"
#include "project/project.h"

namespace cupel::bronze {

class Versions {
 public:
  enum class Kind { kNewName, kNewVersion, kUnchanged, kCopy };
  struct Verdict {
    Kind kind = Kind::kNewName;
    // For a copy, the file with its bytes. For a new name, the file that had them until this run.
    std::string twin;
  };

  // `loads` ascend. `landed` has the hash of each file that this run has read, by source.
  Versions(const BronzeTable& table, const std::vector<Load>& loads,
           const std::map<std::string, std::string>& landed);

  Verdict Judge(const std::string& source, const std::string& sha256) const;
  // A file that is to be loaded, and that later ones are judged against.
  void Add(const Load& load);
  const Load* LatestOf(const std::string& source) const;

 private:
  std::string ContentKey(const std::string& source, const std::string& sha256) const;

  const BronzeTable& table_;
  std::unordered_map<std::string, Load> latest_;                    // By source.
  std::unordered_map<std::string, std::set<std::string>> holders_;  // Sources, by ContentKey.
  std::unordered_map<std::string, std::string> leaving_;  // The same, for superseded bytes.
};

}  // namespace cupel::bronze
