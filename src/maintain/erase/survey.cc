#include "maintain/erase/survey.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/lists.h"
#include "base/quote.h"
#include "base/text.h"
#include "catalog/superseded.h"
#include "engine/duckdb/duckdb_engine.h"
#include "ingest/loader.h"
#include "run/amend.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/planning.h"
#include "table/provenance.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

using bronze::Exciser;

// The rows whose values are sought in messages.
constexpr int64_t kMostQuotedRows = 10'000;

void AddValues(const std::string& text, Redactor& redactor) {
  redactor.Add(text);
  if (!text.starts_with('{') && !text.starts_with('[')) return;
  for (const Json& leaf : Json::parse(text, nullptr, /*allow_exceptions=*/false).flatten()) {
    if (!leaf.is_string()) continue;
    // It may be a whole unreadable line.
    std::string fields = leaf;
    redactor.Add(fields);
    std::ranges::replace_if(
        fields, [](char c) { return c == ';' || c == '\t' || c == '|' || c == '"'; }, ',');
    for (const std::string& field : Split(fields, ',')) redactor.Add(field);
  }
}

// Each data file that any snapshot has, once, with the columns that it was first read by.
std::vector<Scan> EveryFile(const Table& table) {
  std::map<int, Scan> by_schema;
  std::set<std::string> seen;
  for (const Snapshot& snapshot : std::views::reverse(table.snapshots())) {
    const bool current = snapshot.id == table.current_snapshot()->id;
    Scan scan = iceberg::PlanScan(table, &snapshot,
                                  current ? table.schema() : table.SchemaOf(snapshot), {});
    std::vector<ScanTask> tasks = std::exchange(scan.tasks, {});
    scan.dropped_columns.clear();
    for (ScanTask& task : tasks) {
      if (!seen.insert(task.file.location).second) continue;
      task.deletes.clear();
      by_schema.try_emplace(scan.schema.id, scan).first->second.tasks.push_back(std::move(task));
    }
  }
  std::vector<Scan> scans;
  for (auto& [id, scan] : by_schema) scans.push_back(std::move(scan));
  return scans;
}

class Surveyor {
 public:
  Surveyor(const Table& table, const bronze::ErasureCondition& condition, Lakehouse& lakehouse)
      : table_(table),
        condition_(condition.sql),
        lakehouse_(lakehouse),
        loads_(LoadsOf(table.name(), lakehouse.catalog())),
        session_(lakehouse.duckdb()),
        engine_(duck::MakeEngine(session_, lakehouse.storage())) {
    for (const std::string& value : condition.values) survey_.redactor.Add(value);
  }

  Survey Run() && {
    for (Scan& scan : EveryFile(table_)) {
      try {
        Search(table_, scan);
      } catch (const Error& error) {
        // The condition is in today's names and types.
        if (error.kind() != ErrorKind::kSql && error.kind() != ErrorKind::kData) throw;
        scan.schema = table_.schema();
        Search(table_, scan);
      }
    }
    CountStanding();
    survey_.waiting =
        bronze::AddWaitingEvents(table_, LastState(lakehouse_.catalog(), table_.name()), condition_,
                                 lakehouse_, survey_.events);
    Draft scratch = lakehouse_.warehouse().Begin();
    Scan undone;
    if (const TablePtr again = ReadUndoneLoads(table_, lakehouse_, scratch, undone))
      survey_.waiting += Search(*again, undone);
    for (const auto& [id, load] : loads_) {
      // Its events may have been in snapshots of silver that bronze no longer has.
      if (load.undone && !survey_.events.empty()) since_ = std::min(since_, load.ingested_at);
    }
    if (since_ != INT64_MAX || !survey_.files.empty()) FindHistories();
    return std::move(survey_);
  }

 private:
  std::string Matching(const Table& table, const Scan& scan) {
    return fmt::format("FROM {} AS stored WHERE {}", Exciser::Relation(*engine_, table, scan),
                       condition_);
  }

  // Returns how many rows it found.
  int64_t Search(const Table& table, const Scan& scan) {
    const Rows files =
        engine_->Fetch(fmt::format("SELECT {}, count(*) {} GROUP BY 1",
                                   QuoteName(Exciser::kFileColumn), Matching(table, scan)));
    if (files.empty()) return 0;
    Scan holding = scan;
    holding.tasks.clear();
    int64_t count = 0;
    for (size_t i = 0; i < files.size(); ++i) {
      survey_.files.insert(
          holding.tasks.emplace_back(scan.tasks.at(files.Integer(i, 0))).file.location);
      count += files.Integer(i, 1);
    }
    const std::string rows = engine_->Stage(Matching(table, holding)) + " AS found";
    std::vector<std::string> columns = scan.schema.Names();
    std::erase_if(columns, [&](const std::string& name) {
      return table.pipeline_owned() && name.starts_with('_') &&
             !HasName({kRescuedColumn, "_key", "_headers"}, name);
    });
    for (const auto& row : engine_
                               ->Fetch(fmt::format("SELECT {} FROM {} LIMIT {}",
                                                   QuoteNames(columns), rows, kMostQuotedRows))
                               .cells) {
      for (const Rows::Cell& cell : row) AddValues(cell.value_or(""), survey_.redactor);
    }
    if (!table.pipeline_owned()) return count;

    const Rows loads = engine_->Fetch(
        fmt::format("SELECT _source_file, min(epoch_us(_ingested_at)) FROM {} GROUP BY 1", rows));
    for (size_t i = 0; i < loads.size(); ++i) {
      survey_.sources.insert(loads.Text(i, 0));
      since_ = std::min(since_, loads.Integer(i, 1));
    }
    if (lakehouse_.project().FindBronze(table.name())->From<StreamSource>() != nullptr) {
      bronze::AddPositions(engine_->Fetch("SELECT _load_id, _row FROM " + rows), loads_, lakehouse_,
                           survey_.events);
    }
    return count;
  }

  void CountStanding() {
    Scan scan = table_.PlanScan();
    std::erase_if(scan.tasks, [&](const ScanTask& task) {
      return !survey_.files.contains(task.file.location);
    });
    const bool problems =
        table_.pipeline_owned() && table_.schema().Find(kProblemColumn) != nullptr;
    const Rows counts =
        engine_->Fetch(fmt::format("SELECT count(*), count({}) {}",
                                   problems ? kProblemColumn : "NULL", Matching(table_, scan)));
    survey_.rows = counts.Integer(0, 0);
    survey_.unreadable = counts.Integer(0, 1);
  }

  // A manifest gives the bounds of a file that it removes, too.
  bool NamesNoSuchFile(const Snapshot& snapshot) const {
    const auto manifests = table_.manifests().List(snapshot, table_.metadata());
    for (const iceberg::ManifestFile& manifest : *manifests) {
      const auto entries = table_.manifests().Entries(manifest, table_.metadata());
      for (const iceberg::ManifestEntry& entry : *entries) {
        if (survey_.files.contains(entry.file.location)) return false;
      }
    }
    return true;
  }

  void FindPlainHistory() {
    const LostHistory& own = survey_.histories.emplace_back(HistoryWithout(
        table_, [&](const Snapshot& snapshot) { return NamesNoSuchFile(snapshot); }));
    const Snapshot& first = *table_.FindSnapshot(own.snapshots.at(0));
    const bool earlier = first.parent && table_.FindSnapshot(*first.parent) == nullptr;
    since_ = earlier ? 0 : first.time;
  }

  // What the pipeline made before the run that first had such a row can stay.
  void FindHistories() {
    if (!table_.pipeline_owned()) FindPlainHistory();
    std::vector<RunStep> steps;
    std::vector<RunStep> clean;
    bool passed = false;
    for (const RunRecord& run : lakehouse_.catalog().Runs(INT64_MAX)) {
      const bool over = !table_.pipeline_owned() && run.ended_at < since_;
      Append(steps, run.steps);
      if (passed || over) Append(clean, run.steps);
      passed = passed || run.started_at <= since_;
    }
    for (const auto& [name, step] : lakehouse_.catalog().StepsAsOf()) steps.push_back(step);
    survey_.followers = FollowersOf(table_.name(), steps);

    if (table_.pipeline_owned()) AddHistory(table_, steps, clean);
    for (const TableName& name : survey_.followers) {
      const TablePtr follower = lakehouse_.warehouse().Find(name);
      if (follower && follower->pipeline_owned()) AddHistory(*follower, steps, clean);
    }
  }

  void AddHistory(const Table& table, const std::vector<RunStep>& steps,
                  const std::vector<RunStep>& clean) {
    int64_t last = 0;
    for (const RunStep& step : clean) {
      const Snapshot* made = step.table == table.name() && step.snapshot
                                 ? table.FindSnapshot(*step.snapshot)
                                 : nullptr;
      if (made != nullptr) last = std::max(last, made->sequence_number);
    }
    survey_.histories.push_back(HistoryWithout(
        table, [&](const Snapshot& snapshot) { return snapshot.sequence_number <= last; }));
    survey_.group_files.merge(GroupFilesOf(table.name(), steps, lakehouse_));
    for (const std::string& file : GroupFilesOf(table.name(), clean, lakehouse_))
      survey_.group_files.erase(file);
  }

  const Table& table_;
  const std::string& condition_;
  Lakehouse& lakehouse_;
  const bronze::LoadsById loads_;
  duck::Session session_;
  std::unique_ptr<Engine> engine_;
  Survey survey_;
  Micros since_ = INT64_MAX;  // When the first such row came.
};

}  // namespace

Survey SurveyErasure(const Table& table, const bronze::ErasureCondition& condition,
                     Lakehouse& lakehouse) {
  return Surveyor(table, condition, lakehouse).Run();
}

TablePtr ReadUndoneLoads(const Table& table, Lakehouse& lakehouse, Draft& scratch, Scan& scan) {
  if (!NumbersRowsByPlace(table)) return nullptr;
  bronze::LoadJob job{.table = *lakehouse.project().FindBronze(table.name())};
  bronze::Originals originals(table.name(), lakehouse);
  std::set<LoadId> undone;
  for (const Load& load : lakehouse.catalog().Loads(table.name())) {
    std::optional<bronze::Original> original = load.undone ? originals.Reopen(load) : std::nullopt;
    if (!original) continue;
    undone.insert(load.id);
    job.arrivals.push_back({load, *std::move(original)});
  }
  if (undone.empty()) return nullptr;
  const std::string state = LastState(lakehouse.catalog(), table.name());
  const Json layout =
      state.empty() ? Json() : ParseJson(state, "a table's state").value("layout", Json());
  if (!layout.is_null()) job.layout = bronze::Layout::FromJson(layout);
  for (const bronze::Refusal& refusal :
       bronze::LoadArrivals(std::move(job), originals, lakehouse, scratch).refused) {
    throw Error(ErrorKind::kData,
                fmt::format("{}, which a rollback undid, cannot be searched: {}",
                            refusal.load.source, refusal.error.what()),
                refusal.error.hint());
  }
  const TablePtr again = scratch.Find(table.name());
  scan = again->PlanScan();
  scan.tasks = TakeLoads(scan, undone);
  return again;
}

std::set<std::string> GroupFilesOf(const TableName& table, const std::vector<RunStep>& steps,
                                   Lakehouse& lakehouse) {
  const Warehouse& warehouse = lakehouse.warehouse();
  const std::string folder =
      warehouse.FolderOf(table).substr(warehouse.options().location.size() + 1);
  std::set<std::string> files;
  for (const RunStep& step : steps) {
    if (step.table != table || table.layer() == Layer::kBronze) continue;
    for (const GroupFile& file : StateOf(&step).value_or(TableState()).groups.files)
      files.insert(folder + "/" + file.name);
  }
  return files;
}

bronze::LoadsById LoadsOf(const TableName& table, Catalog& catalog) {
  bronze::LoadsById loads;
  for (Load& load : catalog.Loads(table)) loads[load.id] = std::move(load);
  return loads;
}

}  // namespace cupel
