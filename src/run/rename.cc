#include "run/rename.h"

#include <algorithm>

#include "catalog/erasures.h"
#include "run/draft_run.h"
#include "run/relocation.h"
#include "storage/location.h"
#include "table/iceberg/metadata_file.h"
#include "transform/side_tables.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

class Renamer {
 public:
  explicit Renamer(Lakehouse& lakehouse)
      : lakehouse_(lakehouse),
        warehouse_(lakehouse.warehouse()),
        catalog_(lakehouse.catalog()),
        tables_(lakehouse),
        record_(NewRecord(catalog_)) {}

  void Add(const Rename& rename) {
    const TablePtr table = tables_.Find(rename.from);
    if (!table || !table->pipeline_owned()) return;
    tables_.RequireOwnName(rename.to, {.file = rename.to.ToString()});
    const std::string from = warehouse_.FolderOf(rename.from);
    const std::string to = warehouse_.FolderOf(rename.to);
    CopyFiles(from, to);
    iceberg::TableMetadata moved =
        MetadataOfCopy(*table, JoinLocation(to, iceberg::kIcebergFolder), lakehouse_.storage(),
                       [this]() -> duck::Instance& { return lakehouse_.duckdb(); });
    tables_.draft().Edit(rename.to, [&](iceberg::TableMetadata& metadata) { metadata = moved; });
    tables_.draft().Drop(rename.from);
    AddSteps(rename);
    const std::string root = NormalLocation(warehouse_.options().location);
    for (Load& load : catalog_.Loads(rename.from)) {
      load.table = rename.to;
      if (const std::string original = JoinLocation(root, load.original);
          IsInside(from, original)) {
        load.original = (to + original.substr(from.size())).substr(root.size() + 1);
      }
      loads_.push_back(std::move(load));
    }
    for (SeenSource& seen : catalog_.SeenSources(rename.from)) {
      seen.table = rename.to;
      seen_.push_back(std::move(seen));
    }
  }

  void Publish() {
    record_.ended_at = std::max(Now(), record_.started_at);
    warehouse_.Publish(std::move(tables_.draft()), [&] {
      for (const Load& load : loads_) catalog_.PutLoad(load);
      for (const SeenSource& seen : seen_) catalog_.PutSeenSource(seen);
      catalog_.AddRun(record_);
      RenameErasures();
    });
    MirrorErasures(catalog_, lakehouse_.storage(), warehouse_.options().location);
  }

 private:
  void RenameErasures() {
    Erasures erasures = ReadErasures(catalog_);
    for (Erasure& erasure : erasures.list) {
      for (const RunStep& step : record_.steps) {
        if (step.renamed_from && step.renamed_from->ToString() == erasure.table)
          erasure.table = step.table.ToString();
      }
    }
    if (!erasures.list.empty()) SaveErasures(erasures, catalog_);
  }

  // All but the metadata of either format, which names the folder.
  void CopyFiles(const std::string& from, const std::string& to) {
    Storage& storage = lakehouse_.storage();
    for (const char* part : {"_iceberg/data", "_originals", "_cupel"}) {
      for (const FileInfo& file : storage.List(JoinLocation(from, part), /*recursive=*/true)) {
        lakehouse_.context().cancellation.Check();
        const std::string copy = to + file.location.substr(from.size());
        tables_.draft().Own(copy);
        storage.Copy(file.location, copy);
      }
    }
  }

  // The old name's step says that there is no such table any more.
  void AddSteps(const Rename& rename) {
    RunStep step{.table = rename.from,
                 .action = StepAction::kRestore,
                 .reason = "renamed to " + rename.to.ToString(),
                 .started_at = record_.started_at,
                 .ended_at = std::max(Now(), record_.started_at)};
    record_.steps.push_back(step);
    step.table = rename.to;
    step.action = StepAction::kUpdate;
    step.reason = "renamed from " + rename.from.ToString();
    step.renamed_from = rename.from;
    if (const RunStep* last = tables_.LastStep(rename.from)) {
      step.snapshot = last->snapshot;
      step.total = last->total;
      step.state = last->state;
      // The comments of its side tables name it, and so the next step writes them again.
      if (std::optional<TableState> state = StateOf(last)) {
        state->described.clear();
        step.state = StateText(*state);
      }
    }
    record_.steps.push_back(std::move(step));
  }

  Lakehouse& lakehouse_;
  Warehouse& warehouse_;
  Catalog& catalog_;
  DraftTables tables_;
  RunRecord record_;
  std::vector<Load> loads_;
  std::vector<SeenSource> seen_;
};

}  // namespace

std::vector<Rename> PendingRenames(Lakehouse& lakehouse) {
  std::vector<Rename> renames;
  if (!lakehouse.project().environment.empty()) return renames;
  const auto add = [&](const auto& table) {
    if (!table.renamed_from || lakehouse.catalog().Pointer(table.name)) return;
    const TablePtr old = lakehouse.warehouse().Find(*table.renamed_from);
    if (old && old->pipeline_owned()) renames.push_back({*table.renamed_from, table.name});
  };
  std::ranges::for_each(lakehouse.project().bronze, add);
  std::ranges::for_each(lakehouse.project().derived, add);
  return renames;
}

void RenameTables(const std::vector<Rename>& renames, Lakehouse& lakehouse) {
  if (renames.empty()) return;
  Renamer renamer(lakehouse);
  for (const Rename& rename : renames) {
    renamer.Add(rename);
    if (rename.to.layer() == Layer::kBronze) continue;
    for (const auto side : {QuarantineOf, DeletedOf})
      renamer.Add({side(rename.from), side(rename.to)});
  }
  renamer.Publish();
}

}  // namespace cupel
