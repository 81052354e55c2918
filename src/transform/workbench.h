// What the steps of one run share: a draft of the warehouse, the last step of each table, and an
// engine. DuckDB and the engine start on first use, so a run with nothing to do needs neither.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/draft.h"
#include "catalog/records.h"
#include "engine/engine.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

class Spool;

class Workbench {
 public:
  // With `source`, the tables that the project does not derive are read from there.
  Workbench(Lakehouse& lakehouse, bool use_trino, Lakehouse* source = nullptr);
  ~Workbench();

  Lakehouse& lakehouse() { return lakehouse_; }
  const Project& project() const { return lakehouse_.project(); }
  Log& log() { return lakehouse_.context().log; }
  Draft& draft() { return draft_; }
  duck::Session& session();
  Engine& engine();
  bool on_trino() const { return use_trino_; }
  // Has the embedded engine's files for a remote warehouse sent in the background. The caller must
  // then Wait for the spool before publishing. Null when there is no use for one.
  // REQUIRES: the engine has not started.
  Spool* StartSpool();

  // As the run leaves it so far, and as it was before the run. Null when absent.
  TablePtr Find(const TableName& name);
  TablePtr Before(const TableName& name);
  // Whether Before would give a table. It asks only the catalog.
  bool Existed(const TableName& name);
  // The table's last published step. Null when it has none, or no longer exists.
  const RunStep* LastStep(const TableName& name);

  void AddLoads(const std::vector<Load>& loads);
  // Those in force, this run's included, ascending.
  std::vector<Load> Loads(const TableName& bronze);
  // The loads whose source was published again, if the table is one that supersedes.
  const std::set<LoadId>& Superseded(const TableName& table);

  // SQL for after FROM, which gives a scan's rows: with _row if the table is bronze.
  std::string Relation(const Table& table, const Scan& scan);
  // Makes a table's name mean all of its rows, or those that are not superseded.
  void Bind(const TableName& name, bool without_superseded);
  void Bind(const TableName& name, const std::string& relation);

  // Warnings for the run's record.
  void Notice(std::string text) { notices_.push_back(std::move(text)); }
  const std::vector<std::string>& notices() const { return notices_; }

 private:
  Lakehouse& HolderOf(const TableName& name);

  Lakehouse& lakehouse_;
  Lakehouse& source_;
  bool use_trino_;
  Draft draft_;
  Relations inputs_;
  std::map<TableName, RunStep> last_steps_;
  std::map<TableName, TablePtr> before_;
  std::vector<Load> new_loads_;
  std::map<TableName, std::set<LoadId>> superseded_;
  std::vector<std::string> notices_;
  std::unique_ptr<Spool> spool_;  // After the draft, so that it stops before that cleans up.
  std::unique_ptr<duck::Session> session_;
  std::unique_ptr<Engine> engine_;
};

// The columns that Workbench::Relation gives.
std::vector<Field> ColumnsOf(const Table& table);

// Takes the files of `loads` out of a scan of a bronze table, and returns how many rows they hold.
int64_t LeaveOutLoads(Scan& scan, const std::set<LoadId>& loads);

int64_t RowsOf(const Scan& scan);  // Deleted rows too.
int64_t BytesOf(const Scan& scan);
int64_t BytesOf(const std::vector<DataFile>& files);

// Where and how a table's new files are written.
WriteSpec WriteSpecOf(const Table& table);

}  // namespace cupel
