// One Parquet file: row groups as they come, then the footer. One thread at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/parquet/encoder.h"
#include "engine/parquet/layout.h"
#include "engine/parquet/seal.h"
#include "storage/storage.h"
#include "table/data_file.h"

namespace cupel::parquet {

// Dropped without Close, it leaves nothing behind.
class FileWriter {
 public:
  FileWriter(FileSink& file_sink, const std::string& location, const Layout& layout);

  void Add(const RowGroup& group);
  int64_t bytes() const { return file_.bytes; }
  // The file, with statistics for every field that is in no list or map.
  DataFile Close();

 private:
  void Append(std::string_view bytes);

  const Layout& layout_;
  std::unique_ptr<Output> output_;
  DataFile file_;
  Seal seal_;
  Buffer groups_;  // The footer's list of RowGroup.
  size_t group_count_ = 0;
};

}  // namespace cupel::parquet
