// Messages that wait in a temporary file, until all are there and their table can be made to fit.
#pragma once

#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "base/scratch_folder.h"

namespace cupel::bronze {

class MessageFile {
 public:
  MessageFile();

  void Add(std::string_view message);
  // From the first on; empty at the end. REQUIRES: no more are added.
  std::optional<std::string> Next();

 private:
  ScratchFolder folder_;
  std::fstream file_;
  int64_t unread_ = 0;
  bool reading_ = false;
};

}  // namespace cupel::bronze
