// Whether the data files of tables are all there, from listings of their folders. Open pages keep
// asking, so an answer is kept for a while: the longer, the more it cost. Safe across threads.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "lakehouse/lakehouse.h"

namespace cupel::server::pages {

class FileWatch {
 public:
  // Why the table cannot be read whole, if it cannot.
  std::optional<Error> Damage(Lakehouse& lakehouse, const TableName& name);

 private:
  struct Answer {
    std::optional<Error> damage;
    Micros good_until = 0;
  };

  std::mutex mutex_;
  std::map<TableName, Answer> answers_;
};

}  // namespace cupel::server::pages
