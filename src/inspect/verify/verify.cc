#include "inspect/verify/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "catalog/journal.h"
#include "catalog/outside/publisher.h"
#include "engine/duckdb/scan_sql.h"
#include "inspect/verify/checks.h"
#include "run/draft_run.h"
#include "storage/location.h"
#include "table/delta/mirror.h"
#include "table/delta/mirror_check.h"
#include "table/iceberg/metadata_file.h"

namespace cupel {
namespace {

using verify::Findings;
using verify::Subject;

constexpr int64_t kRecentRuns = 100;  // Those compared with the journal, unless deep.
constexpr size_t kMaxFindings = 20;   // Of one check on one table.

class Verification {
 public:
  Verification(Lakehouse& lakehouse, bool deep)
      : lakehouse_(lakehouse),
        warehouse_(lakehouse.warehouse()),
        deep_(deep),
        session_(lakehouse.duckdb()),
        steps_(lakehouse.catalog().StepsAsOf()) {}

  VerifyReport Run() && {
    for (const TableName& name : warehouse_.TableNames()) CheckStorage(name);
    for (const auto& [name, subject] : subjects_) CheckRecords(subject);
    CheckCatalog();
    if (deep_) CheckRebuild();
    lakehouse_.context().log.Working("");
    for (auto& [name, table] : tables_) report_.tables.push_back(std::move(table));
    std::ranges::stable_sort(report_.tables, {},
                             [](const VerifiedTable& table) { return table.name.layer(); });
    return std::move(report_);
  }

 private:
  // Runs a check, which gives nothing if it does not apply. An error fails it. False if it failed.
  bool Check(const TableName& name, const char* check,
             const std::function<std::optional<Findings>()>& find) {
    lakehouse_.context().cancellation.Check();
    lakehouse_.context().log.Working(fmt::format("{}: {}", name.ToString(), check));
    std::optional<Findings> findings;
    try {
      findings = find();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      const auto subject = subjects_.find(name);
      const std::string remedy = subject == subjects_.end()
                                     ? "restore the file from a backup"
                                     : verify::RestoreRemedy(*subject->second.table);
      findings = Findings{
          {warehouse_.FolderOf(name), error.what(), error.hint().empty() ? remedy : error.hint()}};
    }
    if (!findings) return true;
    VerifiedTable& table = tables_[name];
    table.name = name;
    (findings->empty() ? table.passed : table.failed).emplace_back(check);
    if (findings->size() > kMaxFindings) {
      report_.notes.push_back(fmt::format("{} has {} more failures of the check \"{}\"",
                                          name.ToString(), findings->size() - kMaxFindings, check));
      findings->resize(kMaxFindings);
    }
    for (verify::Finding& finding : *findings) {
      report_.failures.push_back({name.ToString(), check, WithoutSecrets(finding.file),
                                  std::move(finding.problem), std::move(finding.remedy)});
    }
    return findings->empty();
  }

  void CheckStorage(const TableName& name) {
    const bool whole = Check(name, "files", [&] { return OpenAndCheckFiles(name); });
    const auto found = subjects_.find(name);
    if (found == subjects_.end()) return;
    const Subject& subject = found->second;
    Check(name, "history", [&] { return verify::CheckHistory(subject, lakehouse_); });
    Check(name, "delta", [&] { return CheckMirror(name); });
    Check(name, "published", [&] { return CheckPublished(name); });
    const auto bytes = [&] { return verify::CheckBytes(subject, lakehouse_, session_); };
    if (whole && (!deep_ || Check(name, "bytes", bytes))) readable_.insert(name);
    if (deep_ && readable_.contains(name)) {
      Check(name, "index", [&] { return verify::CheckKeyIndex(subject, lakehouse_); });
    }
  }

  std::optional<Findings> OpenAndCheckFiles(const TableName& name) {
    const TablePtr table = warehouse_.Find(name);
    if (!table) return std::nullopt;
    Subject opened = {.table = table};
    try {
      opened.scan = table->PlanScan();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      return Findings{{table->metadata_location(), error.what(), verify::RestoreRemedy(*table)}};
    }
    Subject& subject = subjects_[name] = std::move(opened);
    tables_[name].files = std::ssize(subject.scan.tasks);
    Findings findings = verify::CheckFiles(subject, lakehouse_);
    if (!findings.empty()) return findings;
    try {
      const std::string count = "SELECT count(*) FROM " + duck::ScanSql(session_, subject.scan);
      tables_[name].rows = subject.rows = session_.Query(count).Integer(0, 0);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      findings = verify::CheckDecoding(subject, session_);  // To learn which file it is.
      if (findings.empty()) throw;
    }
    return findings;
  }

  std::optional<Findings> CheckMirror(const TableName& name) {
    const std::unique_ptr<Lock> lock = warehouse_.LockFolder(name);
    const TablePtr table = warehouse_.Find(name);
    if (!warehouse_.options().delta || !table || !warehouse_.InOwnFolder(*table))
      return std::nullopt;
    Storage& storage = lakehouse_.storage();
    // A writer that has just committed may be waiting for this lock to write the mirror.
    const std::string hint = iceberg::VersionHintLocation(table->metadata().location);
    if (!storage.Stat(hint) ||
        storage.Read(hint) != iceberg::VersionHint(table->metadata_location())) {
      delta::Mirror(*table, storage, lakehouse_.parquet());
    }
    Findings findings;
    for (delta::MirrorFault& fault :
         delta::CheckMirror(*table, storage, lakehouse_.parquet(), deep_)) {
      findings.push_back({std::move(fault.file), std::move(fault.problem),
                          "`cupel repair` writes the mirror again from the Iceberg table"});
    }
    return findings;
  }

  std::optional<Findings> CheckPublished(const TableName& name) {
    if (!warehouse_.publisher().Publishes(name)) return std::nullopt;
    Findings findings;
    for (PublishTrouble& trouble : warehouse_.publisher().Check(name)) {
      findings.push_back(
          {trouble.target, trouble.problem,
           trouble.remedy.empty() ? "it is tried again by every command" : trouble.remedy});
    }
    return findings;
  }

  const RunStep* StepOf(const TableName& name) const {
    const auto step = steps_.find(name);
    return step == steps_.end() ? nullptr : &step->second;
  }

  void CheckRecords(const Subject& subject) {
    const TableName& name = subject.table->name();
    const RunStep* step = StepOf(name);
    if (step == nullptr || !subject.table->pipeline_owned()) return;
    Check(name, "ledger",
          [&] { return verify::CheckLedger(subject, subjects_, steps_, lakehouse_); });
    const DerivedTable* definition = lakehouse_.project().FindDerived(name);
    if (definition == nullptr || !readable_.contains(name)) return;
    Check(name, "keys", [&] { return verify::CheckKeys(subject, *definition, *step, session_); });
    Check(name, "groups",
          [&] { return verify::CheckStoredGroups(subject, *step, deep_, lakehouse_); });
  }

  void CheckCatalog() {
    Catalog& catalog = lakehouse_.catalog();
    const std::string location = WithoutSecrets(lakehouse_.project().catalog);
    for (const auto& [name, step] : steps_) {
      if (!step.snapshot || tables_.contains(name) || !InProject(name)) continue;
      Check(name, "files", [&] {
        return Findings{{location, "a run made this table, but the catalog no longer has it",
                         "`cupel repair` finds it again if its folder is there"}};
      });
    }
    if (!catalog.environment().empty()) return;
    for (const JournalMismatch& mismatch :
         CompareJournal(catalog, lakehouse_.storage(), warehouse_.options().location,
                        deep_ ? INT64_MAX : kRecentRuns)) {
      report_.failures.push_back(
          {.check = "journal",
           .file = mismatch.recorded ? location : mismatch.file,
           .problem =
               fmt::format("the record of run {} is {}", mismatch.run,
                           mismatch.recorded ? "not as it was published" : "missing or damaged"),
           .remedy = "`cupel repair` restores it"});
    }
  }

  bool InProject(const TableName& name) const {
    return lakehouse_.project().FindBronze(name) != nullptr ||
           lakehouse_.project().FindDerived(name) != nullptr;
  }

  void CheckRebuild() {
    for (const BronzeTable& bronze : lakehouse_.project().bronze) {
      if (!tables_.contains(bronze.name) || readable_.contains(bronze.name)) continue;
      report_.notes.push_back(
          fmt::format("nothing was rebuilt, as {} is damaged", bronze.name.ToString()));
      return;
    }
    try {
      RebuildInScratch(lakehouse_, [&](const std::vector<RebuiltTable>& tables) {
        for (const RebuiltTable& rebuilt : tables) Compare(rebuilt);
      });
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted || error.kind() == ErrorKind::kProject) throw;
      report_.failures.push_back(
          {.check = "rebuild",
           .problem = fmt::format("the rebuild from bronze failed: {}", error.what()),
           .remedy = error.hint().empty() ? "see what `cupel plan` says" : error.hint()});
    }
  }

  void Compare(const RebuiltTable& rebuilt) {
    const TableName& name = rebuilt.name;
    const auto note = [&](const std::string& text) {
      report_.notes.push_back(name.ToString() + " " + text);
    };
    if (!rebuilt.behind.empty())
      return note("was not compared with a rebuild, as a run is due: " + rebuilt.behind);
    if (!readable_.contains(name) || !rebuilt.table) return;
    if (rebuilt.volatile_rows)
      return note("was not compared with a rebuild: its rows depend on the clock or on chance");
    if (!rebuilt.volatile_columns.empty()) {
      tables_[name].left_out = rebuilt.volatile_columns;
      note("was compared without its volatile columns: " + Join(rebuilt.volatile_columns, ", "));
    }
    Check(name, "rebuild", [&] {
      return verify::CheckAgainstRebuild(subjects_.at(name), rebuilt, StepOf(name), session_);
    });
  }

  Lakehouse& lakehouse_;
  Warehouse& warehouse_;
  bool deep_;
  duck::Session session_;
  std::map<TableName, RunStep> steps_;
  verify::Subjects subjects_;
  std::set<TableName> readable_;
  std::map<TableName, VerifiedTable> tables_;
  VerifyReport report_;
};

}  // namespace

VerifyReport Verify(Lakehouse& lakehouse, bool deep) {
  Warehouse& warehouse = lakehouse.warehouse();
  const std::unique_ptr<Lock> lock = warehouse.WaitForLock(kPipelineLock);
  warehouse.CatchUp();  // The run that was waited for may have been killed.
  const Draft keeps_files_in_place = warehouse.Begin();
  return Verification(lakehouse, deep).Run();
}

}  // namespace cupel
