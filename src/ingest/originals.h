// The bytes of landed files. Each is copied once, and hashed as it is copied, so that what is
// hashed, read and kept is the same even if the source changes meanwhile. Safe across threads.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/scratch_folder.h"
#include "catalog/draft.h"
#include "lakehouse/lakehouse.h"
#include "storage/spool.h"

namespace cupel::bronze {

// A file's bytes, where local code can read them.
struct Original {
  std::string path;
  std::string location;  // In the warehouse; empty until they are there.
  std::string sha256;
  int64_t bytes = 0;
  std::optional<FileInfo> object;  // The source as it was before it was read, if it is on S3.
};

class Originals {
 public:
  Originals(const TableName& table, Lakehouse& lakehouse, Spool* spool = nullptr);
  // Removes the files that were made and not handed to a draft.
  ~Originals();
  Originals(const Originals&) = delete;
  Originals& operator=(const Originals&) = delete;

  // Copies a file from its source. Throws kData when it is the source that fails.
  Original Land(const std::string& location, const std::string& name);
  // What was kept of an earlier load; nothing when that is gone.
  std::optional<Original> Reopen(const Load& load);

  // Makes sure that the bytes are under _originals/.
  void Keep(Original& original, const std::string& name);
  // Puts the bytes at `location`, which then is where they are kept.
  void Place(Original& original, const std::string& location);
  std::string NewLocation(const std::string& name) const;
  std::string LocationOf(const Load& load) const;
  // A location as Load::original has it.
  std::string Relative(const std::string& location) const;

  // A data file that was written, to be removed unless it is handed over.
  void Track(const std::string& location);
  void HandOver(const std::string& location, Draft& draft);

 private:
  std::string NewScratchPath();
  Original Copy(const std::string& from, const std::string& to);
  bool Untrack(const std::string& location);

  Lakehouse& lakehouse_;
  Storage& storage_;
  Spool* spool_;
  std::string warehouse_;
  std::string folder_;
  std::mutex mutex_;
  std::optional<ScratchFolder> scratch_;
  std::set<std::string> made_;
};

std::string HashOfFile(const std::string& location, Lakehouse& lakehouse);

}  // namespace cupel::bronze
