// Room on the local disk for what does not fit in memory. Safe across threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "storage/descriptor.h"

namespace cupel {

// The file is made under TMPDIR on first use. It has no name, so not even a crash leaves it behind.
class SpillFile {
 public:
  struct Extent {
    int64_t offset = 0;
    size_t size = 0;
  };

  Extent Append(std::string_view bytes);
  void Read(Extent extent, char* to) const;

 private:
  std::once_flag opened_;
  Descriptor file_;
  std::atomic<int64_t> end_ = 0;
};

}  // namespace cupel
