// What the strategies share as they carry a step out: its inputs, its engine, and the result that
// they add to.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "transform/incremental/change_set.h"
#include "transform/incremental/edit_rows.h"
#include "transform/incremental/standing.h"
#include "transform/model.h"
#include "transform/rules/route_rows.h"

namespace cupel {

struct StepJob {
  const Model& model;
  const Standing& standing;
  const std::map<TableName, ChangeSet>& changes;
  // For each of TablesOf, in order, the table with the model's columns and layout.
  std::vector<TablePtr> targets;
  // Is told of each file as it is written, so that a failure leaves none behind.
  std::function<void(const DataFile&)> written;
};

struct StepResult {
  // If set, the strategy turned out not to serve, nothing else counts, and the model must rebuild.
  std::optional<Rebuild> instead;

  std::vector<Change> changes;    // For each target.
  std::optional<NetRows> staged;  // Set if these rows are the whole change to the first target.
  std::string work;               // As in "recompute 2 groups".
  int64_t bytes_read = 0;
  Ledger taken;  // Of the rows that it gave to the rules.
  Ledger moved;  // To add to the table's total as well, for the stored rows that it changed.
  bool rejudged = false;        // Some of the rows in `taken` have not just arrived.
  int64_t moved_to_silver = 0;  // As in RunStep, with the next.
  int64_t moved_to_quarantine = 0;
  int64_t held_deletes = 0;  // See RoutedRows. Negative when such rows have gone.
  // As in TableState. A step that does not keep its groups up to date leaves none.
  KeptGroups groups;
  LoadMoments moments;
};

using Scans = std::map<TableName, Scan>;

class StepWork {
 public:
  // REQUIRES: the model's inputs are declared in `planner`.
  StepWork(const StepJob& job, Engine& engine, duck::Planner& planner);

  const StepJob& job() const { return job_; }
  const Model& model() const { return job_.model; }
  const Table& target(size_t place) const { return *job_.targets.at(place); }
  Engine& engine() const { return engine_; }
  duck::Planner& planner() const { return planner_; }
  StepResult& result() { return result_; }
  void RebuildInstead(std::string reason) { result_.instead = Rebuild{std::move(reason)}; }

  // Every input: as these files of it, or else whole.
  Relations Over(const Scans& scans);
  // Of each driver, the files in these parts of its change. One that has not changed has none.
  Scans Changed(const std::set<TableName>& drivers,
                const std::vector<Scan ChangeSet::*>& parts) const;
  // How many rows the query gives, where its files' own counts tell.
  std::optional<int64_t> RowsGiven(const Scans& scans) const;
  // The query's rows with the types that they are stored as.
  Query AsStored(const Query& rows) const;
  int64_t Count(const std::string& relation) const;

  // Each of these two returns how many rows it added.
  int64_t Write(size_t target, const Query& rows);
  // REQUIRES: it is the step's only edit of that target.
  int64_t Edit(size_t target, const RowEdit& edit);
  // Takes the query's rows through the rules and the key, if there are any, into the targets.
  void Store(const Query& rows, StoredRows stored, std::optional<int64_t> count);

 private:
  const StepJob& job_;
  Engine& engine_;
  duck::Planner& planner_;
  Relations whole_;
  StepResult result_;
};

}  // namespace cupel
