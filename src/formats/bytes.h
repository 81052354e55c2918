// A local file's bytes, unpacked as they are read.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "project/project.h"
#include "storage/storage.h"

namespace cupel::bronze {

// Gives the same bytes from their start each time that it is called.
using InputOpener = std::function<std::unique_ptr<Input>()>;

// How many bytes may come out of a packed file. Spend throws kData once they are used up.
class UnpackBudget {
 public:
  UnpackBudget(const std::string& path, const ReadSettings& settings);
  void Spend(size_t bytes);
  int64_t left() const { return limit_ - spent_; }

 private:
  int64_t limit_;
  int64_t spent_ = 0;
};

bool IsPacked(const std::string& path);
// Gzip and zstd are known by their first bytes. A stream that is cut off or damaged throws kData.
std::unique_ptr<Input> OpenUnpacked(const std::string& path, const ReadSettings& settings);

// Reads the file through, and throws kIo when the disk fails.
void RequireReadable(const std::string& path);

// Adds `count` bytes to `text`, and returns false when the input ended first.
bool ReadMore(Input& input, size_t count, std::string& text);

// As std::count, but several times as fast.
int64_t CountOf(std::string_view text, char c);

}  // namespace cupel::bronze
