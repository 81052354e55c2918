// Writes a table's files again without the rows of which a condition is true.
#pragma once

#include <map>
#include <set>
#include <string>

#include "catalog/cut_loads.h"
#include "catalog/draft.h"
#include "catalog/records.h"
#include "engine/duckdb/session.h"
#include "engine/engine.h"
#include "lakehouse/lakehouse.h"

namespace cupel::bronze {

using LoadsById = std::map<LoadId, Load>;

struct Excision {
  Change change = {.operation = Operation::kOverwrite};
  std::map<LoadId, int64_t> rows;  // By load; a plain table's are under 0.

  int64_t total() const;
};

class Exciser {
 public:
  // `owner` is given every file that is written.
  Exciser(Lakehouse& lakehouse, Draft& owner, RunId run);

  // A scan's rows, with _row in bronze, and their file's place in the scan as kFileColumn.
  static constexpr const char* kFileColumn = "cupel$file";
  static std::string Relation(Engine& engine, const Table& table, const Scan& scan);

  // For a table of files, it also gives each load that it cuts a new original, and new counts.
  Excision Excise(const Table& table, const Scan& scan, const std::string& condition,
                  LoadsById& loads);

 private:
  void CutLoad(const Table& table, const Scan& own, const std::string& condition, Load& load,
               Change& change);
  bool KeepText(const std::string& rows, const std::string& condition, Load& load, LoadCut& cut);

  Lakehouse& lakehouse_;
  Draft& owner_;
  RunId run_;
  duck::Session session_;
  std::unique_ptr<Engine> engine_;
};

// Takes rows that went from a table of events off their loads' counts.
void CountOut(const std::map<LoadId, int64_t>& rows, RunId run, LoadsById& loads);

}  // namespace cupel::bronze
