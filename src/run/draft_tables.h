// The warehouse as a run sees it: a draft over the published tables, and what the catalog remembers
// of how they came to be.
#pragma once

#include <future>
#include <map>
#include <set>
#include <vector>

#include "catalog/draft.h"
#include "lakehouse/lakehouse.h"
#include "transform/inputs.h"

namespace cupel {

class DraftTables {
 public:
  // With `source`, the tables that the project does not derive are read from there.
  explicit DraftTables(Lakehouse& lakehouse, Lakehouse* source = nullptr);

  const Project& project() const { return lakehouse_.project(); }
  Draft& draft() { return draft_; }

  // Opens every table of the pipeline now, so that later commits by others do not show.
  void Pin();

  // As the run leaves it so far, and as it was before the run. Null when absent. A view such
  // as "x$all" gives its table.
  TablePtr Find(const TableName& view);
  TablePtr Before(const TableName& view);
  // These two open no table that the catalog has.
  bool Existed(const TableName& name);
  bool Exists(const TableName& name) { return Existed(name) || Find(name); }
  // Whether a query would find in it just what it found before the run.
  bool ReadsAsBefore(const TableName& view);
  // The table's last published step. Null when it has none, or no longer exists.
  const RunStep* LastStep(const TableName& name);

  // A step may start from another version of a table than the published one: from what production
  // or an environment has built. This notes that the draft now holds it, and what made it.
  void StartFrom(RunStep step);
  // That version and that step, or else Before and LastStep.
  TablePtr Start(const TableName& name);
  const RunStep* StartStep(const TableName& name);
  // Before, unless the draft's version does not descend from it.
  TablePtr Ancestor(const TableName& view);

  void AddLoads(const std::vector<Load>& loads);
  // What this run's step of a bronze table records.
  void NoteState(const TableName& bronze, std::string state);
  // Those that are not undone, this run's included, ascending.
  std::vector<Load> Loads(const TableName& bronze);
  const std::vector<Load>& new_loads() const { return new_loads_; }
  // Of any table, this run's included.
  std::set<LoadId> LoadsSinceLastStep(const TableName& name);
  // What a model or a check is given for these tables. REQUIRES: they exist.
  Inputs InputsFor(const std::vector<TableName>& names);
  // The same of one table, as it was before the run. REQUIRES: it existed.
  TableInput InputBefore(const TableName& name);
  // Throws kProject for a table that the pipeline once built, and the project no longer defines.
  void RequireDefined(const TableName& name, const Origin& place, const std::string& reader);

  // Makes a table fit a definition, for a change that replaces all its rows.
  TablePtr DefineAnew(const TableName& name, const TableDefinition& definition);
  // Applies a change, unless it changes nothing in a table that has a snapshot already. Its
  // operation follows from what it adds and removes.
  void Apply(const TableName& name, Change change);
  // Fills in a step's table, snapshot, end and bytes written, from what the draft now holds.
  void CloseStep(const TableName& name, RunStep& step);
  // A step that has written much starts a sync, so that the disk works while later steps compute.
  // This waits for it, and throws its failure, which a second sync might not report.
  void AwaitSync();
  // Throws kProject if the name is taken by a table that was made by hand.
  void RequireOwnName(const TableName& name, const Origin& origin);

 private:
  Lakehouse& HolderOf(const TableName& name);
  std::string StateOfBronze(const TableName& table);
  // The loads that are out of force.
  const std::set<LoadId>& Superseded(const TableName& table);

  Lakehouse& lakehouse_;
  Lakehouse& source_;
  Draft draft_;
  std::map<TableName, RunStep> last_steps_;
  std::map<TableName, TablePtr> before_;
  std::map<TableName, std::pair<TablePtr, RunStep>> starts_;
  std::set<TableName> existing_;  // Known to the catalog, whether opened or not.
  std::vector<Load> new_loads_;
  std::map<TableName, std::string> new_states_;
  std::map<TableName, std::set<LoadId>> superseded_;
  std::future<void> syncing_;
};

}  // namespace cupel
