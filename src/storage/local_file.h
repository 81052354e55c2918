// A local file held open, for many small reads. It stays readable when it is removed. Safe across
// threads.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "storage/descriptor.h"

namespace cupel {

// Throws kIo.
class LocalFile {
 public:
  explicit LocalFile(std::string path);

  const std::string& path() const { return path_; }
  uint64_t size() const { return size_; }
  // Fills all of `to`.
  void Read(uint64_t offset, std::span<char> to) const;

 private:
  std::string path_;
  Descriptor file_;
  uint64_t size_ = 0;
};

}  // namespace cupel
