// The delta of a query: the driving rows that a change reaches, with the other inputs as they were
// and as they are. The query's text stays as it is, and only what its names stand for changes.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "transform/incremental/change_analysis.h"
#include "transform/incremental/delta.h"
#include "transform/incremental/input_rows.h"

namespace cupel {

using DrivingRows = std::map<TableName, RowVersions>;  // For each driver.

class QueryChange {
 public:
  QueryChange(StepWork& work, const bound::Plan& plan, const ChangeAnalysis& analysis);

  // The rows that changed, and those that a changed lookup reaches; with slices, all of theirs.
  // Empty when the work has been told to rebuild instead.
  std::optional<DrivingRows> Reached();
  // The values of those slices, as from DistinctKeys. Empty text if there are none.
  const std::string& slices() const { return slices_; }

  // Every input, for the rows as they were and as they are. Of a large lookup it takes only the
  // part that they need.
  Delta Around(const DrivingRows& rows);

  InputRows& input(const TableName& name);

 private:
  using Tests = std::map<TableName, std::vector<KeyTest>>;

  bool Follow(const TableName& lookup, const Route& route, Tests& tests);
  bool Slice(DrivingRows& rows);
  std::optional<RowVersions> Needed(const TableName& table, std::span<const Link> route,
                                    const DrivingRows& rows);
  std::optional<RowVersions> Narrowed(const TableName& lookup, const DrivingRows& rows);

  StepWork& work_;
  const bound::Plan& plan_;
  const ChangeAnalysis& analysis_;
  const std::map<TableName, std::set<std::string>> used_;
  std::map<TableName, InputRows> inputs_;
  std::map<std::string, RowVersions> needed_;  // By the table and the query for their keys.
  std::string slices_;
  int64_t reached_ = 0;  // About how many driving rows.
};

// It holds for the rows of `plan` just before they first meet, which are its result if the analysis
// is row-wise. Empty when the work has been told to rebuild instead.
std::optional<Delta> DeltaOfQuery(StepWork& work, const bound::Plan& plan,
                                  const ChangeAnalysis& analysis);

}  // namespace cupel
