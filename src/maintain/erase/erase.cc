#include "maintain/erase/erase.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ids.h"
#include "base/text.h"
#include "catalog/environments.h"
#include "catalog/journal.h"
#include "ingest/originals.h"
#include "ingest/rows/event_table.h"
#include "maintain/erase/purge.h"
#include "maintain/erase/reach.h"
#include "run/amend.h"
#include "run/draft_run.h"
#include "run/rename.h"
#include "storage/location.h"
#include "table/iceberg/planning.h"
#include "table/provenance.h"

namespace cupel {
namespace {

constexpr int kAttempts = 5;

TablePtr ErasableTable(const TableName& name, Lakehouse& lakehouse) {
  TablePtr table = lakehouse.warehouse().Get(name);
  if (table->pipeline_owned() && lakehouse.project().FindBronze(table->name()) == nullptr) {
    throw Error(ErrorKind::kUsage,
                fmt::format("{} is computed from other tables, which would bring the rows back",
                            table->name().ToString()),
                "erase them in bronze, where `cupel trace` shows that they came from");
  }
  const auto collects = table->properties().find("gc.enabled");
  if (!lakehouse.warehouse().InOwnFolder(*table) ||
      (collects != table->properties().end() && collects->second == "false")) {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("the files of {} are not Cupel's to remove", table->name().ToString()),
                "it lies outside its folder, or has gc.enabled = false");
  }
  return table;
}

class Eraser {
 public:
  Eraser(Lakehouse& lakehouse, const EraseRequest& request)
      : lakehouse_(lakehouse), catalog_(lakehouse.catalog()), erasures_(ReadErasures(catalog_)) {
    if (erasures_.key.empty()) erasures_.key = Hex(RandomBytes(16));
    const Draft reading = lakehouse.warehouse().Begin();
    table_ = ErasableTable(request.table, lakehouse);
    duck::Session session(lakehouse.duckdb());
    condition_ = bronze::ReadCondition(request.where, *table_, erasures_.key, session);
    receipt_.survey = SurveyErasure(*table_, condition_, lakehouse);
    receipt_.remembered = table_->pipeline_owned() && !condition_.hashed.empty();
    receipt_.erasure = {
        .table = table_->name().ToString(), .by = request.by, .rows = survey().rows};
    if (receipt_.remembered) receipt_.erasure.remembered = condition_.hashed;
    for (const Environment& each : Environments(catalog_))
      receipt_.environments.push_back(each.name);
    receipt_.beyond_reach = BeyondReach(*table_, survey(), condition_.values, lakehouse);
  }

  const Receipt& receipt() const { return receipt_; }

  void Commit() {
    PrepareRedaction(catalog_);
    Amend(lakehouse_, {.kind = RunKind::kErase,
                       .table = table_->name(),
                       .followers = survey().followers,
                       .edit = std::bind_front(&Eraser::Edit, this),
                       .finish = std::bind_front(&Eraser::Finish, this),
                       .record = std::bind_front(&Eraser::Record, this)});
  }

  // Searches again, in every snapshot and log, and for files that nothing needs.
  void Check() {
    const auto fault = [&](int64_t count, const std::string& noun, const std::string& where) {
      if (count > 0) receipt_.faults.push_back(fmt::format("{} {}", Counted(count, noun), where));
    };
    const std::unique_ptr<Lock> lock = lakehouse_.warehouse().WaitForLock(kPipelineLock);
    const Draft reading = lakehouse_.warehouse().Begin();
    const Survey left =
        SurveyErasure(*lakehouse_.warehouse().Get(table_->name()), condition_, lakehouse_);
    fault(std::ssize(left.files), "file", "of the table with such rows");
    fault(bronze::BlankAll(survey().events, lakehouse_), "event", "in a log, blanked only now");
    // Events that have come since would go with their run.
    const int64_t since = receipt_.remembered ? bronze::BlankAll(left.events, lakehouse_) : 0;
    fault(left.waiting - since, "row", "waiting in a log or an undone file");
    fault(std::ranges::count_if(
              unneeded_,
              [&](const std::string& file) { return lakehouse_.storage().Stat(file).has_value(); }),
          "file", "that should have gone");
    const std::string& location = lakehouse_.warehouse().options().location;
    fault(std::ssize(CompareJournal(catalog_, lakehouse_.storage(), location, INT64_MAX)), "run",
          "whose entry in the journal differs");
  }

 private:
  const Survey& survey() const { return receipt_.survey; }

  // Returns the rows that went, by load.
  std::map<LoadId, int64_t> Cut(bronze::Exciser& exciser, Draft& draft, bronze::LoadsById& loads) {
    const TablePtr table = draft.Find(table_->name());
    Scan scan = table->PlanScan();
    if (!NumbersRowsByPlace(*table)) {
      std::erase_if(scan.tasks, [&](const ScanTask& task) {
        return !survey().files.contains(task.file.location);
      });
    }
    const bronze::Excision excision = exciser.Excise(*table, scan, condition_.sql, loads);
    if (!excision.change.removed.empty()) draft.Apply(table->name(), excision.change);
    return excision.rows;
  }

  Amendment::Edit Edit(DraftTables& tables, RunId run) {
    Draft& draft = tables.draft();
    const TableName& name = table_->name();
    if (draft.Find(name)->version() != table_->version()) {
      throw Error(ErrorKind::kConflict, "another writer keeps changing " + name.ToString(),
                  "nothing was erased: try again");
    }
    Amendment::Edit edit{.reason = "erase " + Counted(survey().rows, "row"),
                         .erased = survey().rows};
    if (!survey().found()) return edit;
    bronze::Exciser exciser(lakehouse_, draft, run);
    bronze::LoadsById loads = LoadsOf(name, catalog_);
    std::map<LoadId, int64_t> rows;
    if (const Snapshot* undone = table_->FindRef(bronze::kUndoneTag)) {
      draft.Restore(name, undone->id);
      rows = Cut(exciser, draft, loads);
      draft.Alter(name, CreateTag{bronze::kUndoneTag, StartAfresh(name, lakehouse_, draft), true});
      draft.Restore(name, table_->current_snapshot()->id);
    }
    rows.merge(Cut(exciser, draft, loads));
    if (!NumbersRowsByPlace(*table_)) bronze::CountOut(rows, run, loads);

    Draft scratch = lakehouse_.warehouse().Begin();
    Scan undone;
    if (const TablePtr again = ReadUndoneLoads(*table_, lakehouse_, scratch, undone))
      exciser.Excise(*again, undone, condition_.sql, loads);
    cut_.clear();
    for (const Load& before : catalog_.Loads(name)) {
      if (before.detail == loads.at(before.id).detail) continue;
      cut_.push_back(before);
      edit.loads.push_back(loads.at(before.id));
    }
    return edit;
  }

  void Finish(DraftTables& tables, RunRecord& run) {
    ForgetHistory(survey().histories, lakehouse_, tables, run);
    for (const LostHistory& history : survey().histories) {
      const TablePtr before = tables.Before(history.table);
      std::set<std::string> files = iceberg::ReachableFiles(*before);
      for (const std::string& file : iceberg::ReachableFiles(*tables.Find(history.table)))
        files.erase(file);
      std::erase_if(files,
                    [&](const std::string& file) { return !IsInside(before->location(), file); });
      unneeded_.merge(files);
    }
    const bronze::Originals originals(table_->name(), lakehouse_);
    for (const Load& load : cut_) {
      if (!load.original.empty()) unneeded_.insert(originals.LocationOf(load));
    }
  }

  void Record(const RunRecord& run) {
    Erasure& erasure = receipt_.erasure;
    erasure.id = std::ssize(erasures_.list) + 1;
    erasure.erased_at = Now();
    erasure.run = run.id;
    erasures_.list.push_back(erasure);
    SaveErasures(erasures_, catalog_);

    const Redacted redacted = RedactCatalog(survey().redactor, catalog_);
    receipt_.messages = redacted.messages;
    Purge purge{.files = survey().group_files,
                .events = survey().events,
                .runs = redacted.runs,
                .erased_at = erasure.erased_at};
    std::vector<RunStep> standing;
    for (const auto& [name, step] : catalog_.StepsAsOf()) standing.push_back(step);
    purge.Add(table_->name());
    for (const LostHistory& history : survey().histories) {
      purge.Add(history.table);
      for (const std::string& file : GroupFilesOf(history.table, standing, lakehouse_))
        purge.files.erase(file);
    }
    OwePurge(purge, catalog_);
  }

  Lakehouse& lakehouse_;
  Catalog& catalog_;
  Erasures erasures_;
  TablePtr table_;
  bronze::ErasureCondition condition_;
  Receipt receipt_;
  std::vector<Load> cut_;  // As they were.
  std::set<std::string> unneeded_;
};

}  // namespace

Receipt PreviewErasure(Lakehouse& lakehouse, const EraseRequest& request) {
  return Eraser(lakehouse, request).receipt();
}

Receipt Erase(Lakehouse& lakehouse, const EraseRequest& request) {
  const std::unique_ptr<Lock> erasing = lakehouse.warehouse().WaitForLock(kErasureLock);
  std::optional<Eraser> eraser;
  for (int attempt = 1;; ++attempt) {
    const std::unique_ptr<Lock> lock = lakehouse.warehouse().WaitForLock(kPipelineLock);
    try {
      RenameTables(PendingRenames(lakehouse), lakehouse);
      eraser.emplace(lakehouse, request).Commit();
      break;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConflict || attempt == kAttempts) throw;
    }
  }
  DoPurge(lakehouse);
  eraser->Check();
  return eraser->receipt();
}

Erasure LiftErasure(Lakehouse& lakehouse, int64_t id) {
  const std::unique_ptr<Lock> lock = lakehouse.warehouse().WaitForLock(kPipelineLock);
  Erasures erasures = ReadErasures(lakehouse.catalog());
  const auto erasure = std::ranges::find(erasures.list, id, &Erasure::id);
  if (erasure == erasures.list.end()) {
    throw Error(ErrorKind::kNotFound, fmt::format("there is no erasure {}", id),
                "`cupel erase --list` shows them");
  }
  erasure->remembered.clear();
  if (erasure->lifted_at == 0) erasure->lifted_at = Now();
  SaveErasures(erasures, lakehouse.catalog());
  MirrorErasures(lakehouse.catalog(), lakehouse.storage(),
                 lakehouse.warehouse().options().location);
  return *erasure;
}

}  // namespace cupel
