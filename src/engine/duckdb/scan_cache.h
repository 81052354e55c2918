// What the scans of one run share, where tables have position deletes. Each delete file is read
// once, and a row is then tested against a bitmap, which costs a fraction of an anti-join. The rows
// that a change took out of a table are read once too, however many models follow that change.
// One thread at a time, but caches that share may each be on another. Its SQL is good for as long
// as they all live.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "engine/duckdb/functions.h"
#include "engine/duckdb/session.h"
#include "engine/picker/row_picker.h"
#include "table/scan.h"

namespace cupel::duck {

class ScanCache {
 public:
  // Keeps a query's rows, and returns a relation that every session can read.
  using Stage = std::function<std::string(const std::string&)>;

  // What `other` has read, this one has too, and the other way round.
  ScanCache(Session& session, Stage stage, const ScanCache* other = nullptr);
  ScanCache(const ScanCache&) = delete;
  ScanCache& operator=(const ScanCache&) = delete;

  // Reads those of the tasks' delete files that it has not read yet.
  // REQUIRES, here and of the next three: HasOnlyOwnPositions, of each task.
  void Load(const std::vector<const ScanTask*>& tasks);
  // The positions that a task selects, ascending. REQUIRES: it has been loaded.
  std::vector<int64_t> Selected(const ScanTask& task) const;
  // REQUIRES: it has been loaded.
  std::shared_ptr<const parquet::RowMarks> MarksOf(const ScanTask& task);
  // A condition that is true of the rows that the tasks give. `file` is a UBIGINT, a place in
  // `tasks`, and `row` a BIGINT. REQUIRES: they have been loaded.
  std::string Gives(const std::vector<const ScanTask*>& tasks, const std::string& file,
                    const std::string& row);

  // A table with the scan's rows. Only the first call for a scan asks `query` for them.
  std::string Keep(const Scan& scan, const std::function<std::string()>& query);

  parquet::RowPicker& picker();

 private:
  struct Shared;

  Session& session_;
  Stage stage_;
  std::shared_ptr<Shared> shared_;
  std::list<Functions::Callback> tests_;
};

}  // namespace cupel::duck
