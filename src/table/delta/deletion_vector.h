// Deletion vectors: the rows of a data file that no longer count, as a Roaring bitmap. Reading
// throws kData for damaged bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/storage.h"
#include "table/delta/actions.h"

namespace cupel::delta {

// The vectors of one commit, gathered into one file in the table's own folder, where every reader
// finds them. The file's name holds the commit's version.
class VectorFile {
 public:
  explicit VectorFile(int64_t version);

  // REQUIRES: `rows` is ascending.
  DeletionVector Add(const std::vector<int64_t>& rows);
  // Durable on return. It writes nothing when nothing was added.
  void Write(const std::string& table_location, Storage& storage) const;

  // The version that a file of this kind was written for. Empty for any other file.
  static std::optional<int64_t> VersionOf(std::string_view location);

 private:
  std::string uuid_;  // 16 bytes.
  std::string bytes_;
};

// Empty for a vector that is held in the log.
std::optional<std::string> VectorLocation(const DeletionVector& vector,
                                          const std::string& table_location);
// Ascending.
std::vector<int64_t> ReadVector(const DeletionVector& vector, const std::string& table_location,
                                Storage& storage);
// The rows of a serialized bitmap, which must be `cardinality` in number.
std::vector<int64_t> ParseBitmap(std::string_view bytes, int64_t cardinality);

}  // namespace cupel::delta
