// What the scans of one run share, where tables have position deletes. Each delete file is read
// once, and a row is then tested against a bitmap, which costs a fraction of an anti-join. The rows
// that a change took out of a table are read once too, however many models follow that change.
// One thread at a time. Its SQL is good in `session` for as long as it lives.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/duckdb/functions.h"
#include "engine/duckdb/session.h"
#include "table/scan.h"

namespace cupel::duck {

class ScanCache {
 public:
  explicit ScanCache(Session& session) : session_(session) {}
  ~ScanCache();
  ScanCache(const ScanCache&) = delete;
  ScanCache& operator=(const ScanCache&) = delete;

  // Reads those of the tasks' delete files that it has not read yet.
  // REQUIRES, here and of the next two: HasOnlyOwnPositions, of each task.
  void Load(const std::vector<const ScanTask*>& tasks);
  // The positions that a task selects, ascending. REQUIRES: it has been loaded.
  std::vector<int64_t> Selected(const ScanTask& task) const;
  // A condition that is true of the rows that the tasks give. `file` is a UBIGINT, a place in
  // `tasks`, and `row` a BIGINT. REQUIRES: they have been loaded.
  std::string Gives(const std::vector<const ScanTask*>& tasks, const std::string& file,
                    const std::string& row);

  // A table with the scan's rows. Only the first call for a scan asks `query` for them.
  std::string Keep(const Scan& scan, const std::function<std::string()>& query);

 private:
  struct Marks;
  std::shared_ptr<const Marks> MarksOf(const ScanTask& task);

  Session& session_;
  std::map<std::string, std::vector<int64_t>> positions_;  // By delete file.
  std::map<std::string, std::shared_ptr<const Marks>> marks_;
  std::list<Functions::Callback> tests_;
  std::map<std::string, std::string> tables_;
};

}  // namespace cupel::duck
