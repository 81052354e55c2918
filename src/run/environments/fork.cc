#include "run/environments/fork.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/parallel.h"
#include "catalog/environments.h"
#include "catalog/home.h"
#include "run/environments/baseline.h"

namespace cupel {
namespace {

constexpr int kReadsAtOnce = 8;
constexpr int kAttempts = 5;

class Fork {
 public:
  Fork(Lakehouse& production, const std::string& name)
      : production_(production),
        catalog_(production.catalog().OfEnvironment(name)),
        warehouse_({.location = production.warehouse().options().location, .delta = false},
                   catalog_, production.shared_storage(), production.parquet(),
                   production.context()) {}

  Catalog& catalog() { return catalog_; }
  Warehouse& warehouse() { return warehouse_; }

  // REQUIRES: the environment's pipeline lock, and that it does not exist.
  void Make(const Environment& environment) {
    if (std::ranges::count(Environments(catalog_, true), environment.name, &Environment::name) >
        0) {
      throw Error(
          ErrorKind::kConflict,
          fmt::format("the name {} is still taken by another environment", environment.name),
          "if that was dropped, `cupel maintain` frees its files and its name");
    }
    RaiseFormatVersion({production_.project().warehouse, production_.project().catalog},
                       production_.catalog(), production_.storage());
    Draft draft = warehouse_.Begin();
    for (int attempt = 1; !CopyTables(draft, attempt == kAttempts); ++attempt) continue;
    warehouse_.Publish(std::move(draft), [&] {
      for (const std::string& schema : production_.catalog().Schemas())
        catalog_.CreateSchema(schema);
      PutLoads();
      if (record_.id > 0) catalog_.AddRun(record_);
      SaveBaseline(steps_, catalog_);
      PutEnvironment(catalog_, environment);
    });
  }

 private:
  // False if production moved on so fast that a metadata file has gone.
  bool CopyTables(Draft& draft, bool last_attempt) {
    Catalog& catalog = production_.catalog();
    std::vector<std::pair<TableName, std::string>> pointers;
    catalog.database().Transaction([&] {
      std::ranges::copy(catalog.Pointers(), std::back_inserter(pointers));
      steps_ = catalog.StepsAsOf();
      loads_ = catalog.Loads(std::nullopt);
      record_ = {.id = catalog.LastRunId(), .started_at = Now(), .ended_at = Now()};
    });
    std::vector<TablePtr> tables(pointers.size());
    try {
      ParallelFor(tables.size(), kReadsAtOnce, [&](size_t i) {
        tables[i] = production_.warehouse().Open(pointers[i].first, pointers[i].second);
      });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound || last_attempt) throw;
      return false;
    }
    for (const TablePtr& table : tables) draft.Follow(*table);
    for (const auto& [name, step] : steps_) {
      record_.steps.push_back({.table = name,
                               .snapshot = step.snapshot,
                               .reason = step.state.empty() ? "" : "take it over from production",
                               .started_at = record_.started_at,
                               .ended_at = record_.started_at,
                               .total = step.total,
                               .state = step.state,
                               .erased_in_all = step.erased_in_all});
    }
    return true;
  }

  // One statement copies them all. Only if production has run since are they put one by one.
  void PutLoads() {
    if (production_.catalog().LastRunId() == record_.id) return CopyLoads(catalog_);
    for (const Load& load : loads_) catalog_.PutLoad(load);
  }

  Lakehouse& production_;
  Catalog catalog_;
  Warehouse warehouse_;
  std::map<TableName, RunStep> steps_;
  std::vector<Load> loads_;
  RunRecord record_;
};

}  // namespace

void EnsureEnvironment(Lakehouse& production, const std::string& name,
                       std::optional<Micros> lifetime) {
  Fork fork(production, name);
  const std::unique_ptr<Lock> lock = fork.warehouse().WaitForLock(kPipelineLock);
  const std::optional<Environment> known = FindEnvironment(production.catalog(), name);
  Environment environment = known.value_or(Environment{.name = name, .created_at = Now()});
  environment.used_at = Now();
  environment.lifetime = lifetime.value_or(environment.lifetime);
  environment.failed = false;
  known ? PutEnvironment(production.catalog(), environment) : fork.Make(environment);
}

void KeepFailedRun(Lakehouse& production, const std::string& name, DraftRun& run) {
  Fork fork(production, name);
  const std::unique_ptr<Lock> lock = fork.warehouse().WaitForLock(kPipelineLock);
  fork.Make({.name = name, .created_at = Now(), .used_at = Now(), .failed = true});
  RunRecord record = run.report.record;
  record.status = RunStatus::kPartial;
  Draft draft = fork.warehouse().Begin();
  draft.Absorb(std::move(run.tables->draft()));
  fork.warehouse().Publish(std::move(draft), [&] {
    for (const Load& load : run.forgotten) fork.catalog().PutLoad(load);
    for (const Load& load : run.report.loads) fork.catalog().PutLoad(load);
    fork.catalog().AddRun(record);
    UpdateBaseline(production.project(), fork.catalog());
  });
}

}  // namespace cupel
