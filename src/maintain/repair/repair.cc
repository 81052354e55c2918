#include "maintain/repair/repair.h"

#include <fmt/format.h>

#include "catalog/erasures.h"
#include "catalog/journal.h"
#include "lakehouse/lakehouse.h"
#include "maintain/environments.h"
#include "maintain/erase/purge.h"
#include "maintain/key_indexes.h"
#include "maintain/repair/catalog_repair.h"
#include "run/draft_run.h"
#include "table/delta/mirror_check.h"

namespace cupel {
namespace {

void RepairRuns(Lakehouse& lakehouse, RepairReport& report) {
  const std::string& location = lakehouse.warehouse().options().location;
  for (const JournalMismatch& mismatch :
       CompareJournal(lakehouse.catalog(), lakehouse.storage(), location, INT64_MAX)) {
    Reconcile(mismatch, lakehouse.catalog(), lakehouse.storage(), location);
    ++report.runs;
  }
}

void RepairMirror(const TableName& name, Lakehouse& lakehouse, RepairReport& report) {
  Warehouse& warehouse = lakehouse.warehouse();
  const std::unique_ptr<Lock> lock = warehouse.LockFolder(name);
  const TablePtr table = warehouse.Find(name);
  if (!table || !warehouse.InOwnFolder(*table) ||
      delta::CheckMirror(*table, lakehouse.storage(), lakehouse.parquet(), /*every_version=*/true)
          .empty()) {
    return;
  }
  for (std::string& file : delta::RewriteMirror(*table, lakehouse.storage(), lakehouse.parquet())) {
    report.set_aside.push_back(std::move(file));
  }
  report.mirrors.push_back(name);
}

void RepairKeyIndex(const TableName& name, Lakehouse& lakehouse, RepairReport& report) {
  if (RenewKeyIndex(lakehouse, name, IndexCheck::kAgainstFiles)) report.indexes.push_back(name);
}

}  // namespace

RepairReport Repair(const Project& project, Context& context) {
  RepairReport report;
  RepairCatalog(project, context, report);
  Lakehouse lakehouse(project, context);
  Warehouse& warehouse = lakehouse.warehouse();
  CatchUp(lakehouse);
  const std::unique_ptr<Lock> lock = warehouse.WaitForLock(kPipelineLock);
  MirrorErasures(lakehouse.catalog(), lakehouse.storage(), warehouse.options().location);
  RepairRuns(lakehouse, report);
  report.environments = ForgetLostEnvironments(lakehouse);
  for (const TableName& name : warehouse.TableNames()) {
    context.cancellation.Check();
    const auto attempt = [&](const char* what, const auto& repair) {
      try {
        repair(name, lakehouse, report);
        return true;
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kInterrupted) throw;
        report.failures.emplace_back(
            error.kind(),
            fmt::format("the {} of {} cannot be repaired: {}", what, name.ToString(), error.what()),
            error.hint().empty() ? "`cupel verify` says what the table lacks" : error.hint());
        return false;
      }
    };
    if (!project.delta || attempt("mirror", RepairMirror)) attempt("key index", RepairKeyIndex);
  }
  return report;
}

}  // namespace cupel
