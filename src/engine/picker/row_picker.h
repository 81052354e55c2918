// Copies a few rows out of large files, for changes that are scattered over a whole table. DuckDB
// would decode every row of each column. This looks through the keys' columns alone, takes single
// values from the others, and puts them, unconverted, in a small Parquet file for DuckDB to read.
//
// It knows only local files from Cupel's own writer. Safe across threads.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/context.h"
#include "base/scratch_folder.h"
#include "engine/engine.h"
#include "engine/picker/footer.h"
#include "engine/picker/page_cache.h"
#include "engine/picker/row_marks.h"
#include "engine/picker/sought_values.h"
#include "storage/local_storage.h"

namespace cupel::parquet {

struct PickJob {
  struct File {
    std::string location;
    int64_t number = 0;  // For ScanColumns::file.
    std::shared_ptr<const RowMarks> marks;
  };
  struct Test {
    Field field;  // One of `columns`: an int, a long or a string.
    std::shared_ptr<const SoughtValues> values;
  };

  std::vector<File> files;
  std::vector<Field> columns;
  ScanColumns places;  // They follow the columns.
  // A row must pass all the tests of one of these. With none, the files' marks select the rows.
  std::vector<std::vector<Test>> any_of;
};

class RowPicker {
 public:
  explicit RowPicker(Context& context);

  bool CanRead(const DataFile& file, const std::vector<Field>& fields);
  // The rows, for as long as this lives. Empty if they turn out to be many, or a file is damaged:
  // the engine then reads the files itself. REQUIRES: CanRead, of each file and the job's columns.
  std::optional<Scan> Pick(const PickJob& job);

 private:
  const std::optional<Footer>& FooterOf(const std::string& location);

  Context& context_;
  PageCache pages_;
  std::mutex mutex_;  // Guards the next.
  std::map<std::string, std::optional<Footer>> footers_;
  ScratchFolder scratch_;
  std::unique_ptr<Storage> storage_ = MakeLocalStorage();
};

}  // namespace cupel::parquet
