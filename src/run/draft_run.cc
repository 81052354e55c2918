#include "run/draft_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock_skew.h"
#include "base/lists.h"
#include "base/text.h"
#include "catalog/ledger.h"
#include "engine/duckdb/thread_limit.h"
#include "ingest/ingest.h"
#include "ingest/postgres/feed.h"
#include "run/amend.h"
#include "run/checks.h"
#include "run/declared_columns.h"
#include "run/derive.h"
#include "run/environments/baseline.h"
#include "run/environments/following.h"
#include "run/idle_fingerprint.h"
#include "run/rename.h"
#include "run/undone_files.h"
#include "storage/spool.h"

namespace cupel {
namespace {

// Bronze may leave the decoding of a Parquet file to silver, which reads it anyway.
enum class Decoding { kWhereverCheapest, kInBronze };

// One try at a run.
class Attempt {
 public:
  Attempt(Lakehouse& lakehouse, const RunOptions& options, Decoding decoding, DraftRun& run)
      : lakehouse_(lakehouse),
        options_(options),
        decoding_(decoding),
        run_(run),
        record_(run.report.record) {}

  void Make(EngineKind engine, RunUse use, int threads, const std::set<TableName>& failed) {
    preview_ = use == RunUse::kPreview;
    Begin();
    run_.engines = std::make_unique<Engines>(lakehouse_, engine);
    if (options_.amendment != nullptr) return MakeAmendment(*options_.amendment, threads);
    spool_ = engines().StartSpool();
    Reuse reuse(lakehouse_, tables(), options_.promoted);
    std::optional<Following> following;
    if (reuse.in_environment())
      following.emplace(lakehouse_, tables(), reuse, run_.report).FollowPlainTables();
    graph_ = OrderTables(tables(), engines(), options_.tables, failed);
    if (options_.promoted.empty()) run_.report.held_back = graph_.held_back;
    hold_undone_ =
        options_.polling && !DefinitionsChanged(lakehouse_.project(), lakehouse_.catalog());
    NoteLeftOut();
    std::vector<const BronzeTable*> landing;
    for (const BronzeTable* table : graph_.bronze) {
      Blaming(table->name, [&] {
        if (following ? !following->Follow(*table, run_.forgotten) : MayLoad(*table))
          landing.push_back(table);
      });
    }
    IngestAll(landing);
    const int lanes = std::min(threads, engines().MostLanes());
    const bool loaded = !record_.steps.empty();
    if (options_.full || loaded || preview_ || following || !IsIdle(graph_, lakehouse_)) {
      DeriveTables(graph_,
                   {.run = record_.id,
                    .full = options_.full,
                    .out_of_order = out_of_order_,
                    .loaded = loaded,
                    .polling = options_.polling,
                    .modified = modified_,
                    .lanes = lanes,
                    .reuse = &reuse},
                   tables(), engines(), derived_);
      TakeSteps();
      if (following) {
        following->Finish();
      } else {
        run_.idle_fingerprint =
            IdleFingerprint(graph_, record_.id - (record_.steps.empty() ? 1 : 0), tables());
      }
    }
    Check(reuse.followed(), lanes);
    const bool wanted = !run_.report.failure || !options_.keep_failed.empty();
    if (spool_ != nullptr && wanted) spool_->Wait();
    tables().AwaitSync();
    run_.report.stopped_by_check = run_.report.failure.has_value();
  }

  void MakeAmendment(const Amendment& amendment, int threads) {
    const TableName& name = amendment.table;
    RunStep step{.started_at = Now()};
    const Amendment::Edit edit = amendment.edit(tables(), record_.id);
    run_.report.loads = edit.loads;
    erased_[name] = edit.erased;
    if (const RunStep* last = tables().LastStep(name);
        last != nullptr && tables().Find(name)->pipeline_owned()) {
      step.reason = edit.reason;
      step.state = edit.state.value_or(last->state);
      tables().NoteState(name, step.state);
      tables().AddLoads(edit.loads);
      tables().CloseStep(name, step);
      record_.steps.push_back(std::move(step));
    }
    if (options_.tables.empty()) return;
    graph_ = OrderTables(tables(), engines(), options_.tables);
    DeriveTables(graph_,
                 {.lanes = std::min(threads, engines().MostLanes()),
                  .erasing = amendment.kind != RunKind::kUnload},
                 tables(), engines(), derived_);
    TakeSteps();
    tables().AwaitSync();
  }

  // An erasure takes rows out of a ledger, and a later run keeps new ones out of it.
  void CountErased(RunStep& step) {
    const RunStep* last = tables().LastStep(step.table);
    const DerivedTable* table = lakehouse_.project().FindDerived(step.table);
    if (!step.total || table == nullptr) return;
    const bool erases =
        options_.amendment != nullptr && options_.amendment->kind == RunKind::kErase;
    if (table->from && erased_.contains(*table->from) && !(erases && table->explode)) {
      step.erased = erased_.at(*table->from);
    } else if (erases && last != nullptr && last->total) {
      step.erased = std::max<int64_t>(last->total->rows_in - step.total->rows_in, 0);
    }
    step.erased_in_all = step.erased + (last == nullptr ? 0 : last->erased_in_all);
    if (erases) step.ledger = Zeroed(*step.total);
  }

  // Production has tried the checks of the tables in `followed`.
  void Check(const std::set<TableName>& followed, int lanes) {
    std::vector<RunStep> steps = record_.steps;
    std::erase_if(steps, [&](const RunStep& step) { return followed.contains(step.table); });
    const CheckResults checks = TryChecks(graph_, steps, tables(), engines(), lanes);
    run_.report.checks = checks.others;
    run_.report.faults = checks.blocking;
    for (const CheckOutcome& check : checks.others) {
      if (!check.message.empty()) record_.notices.push_back(check.message);
    }
    trusted_a_file_ = false;  // Every file has been read by now, and none is to blame for more.
    for (const Error& error : checks.blocking) {
      if (run_.report.failure) record_.notices.emplace_back(error.what());
      if (!run_.report.failure) run_.report.failure = error;
    }
  }

  void TakeSteps() {
    Derived derived = std::exchange(derived_, {});
    for (RunStep& step : derived.steps) CountErased(step);
    Append(record_.steps, derived.steps);
    Append(record_.notices, derived.notices);
    Append(run_.report.warnings, derived.warnings);
    for (const Warning& warning : derived.warnings) record_.notices.push_back(warning.message);
    for (const auto& [table, columns] : derived.unmapped) {
      for (const std::string& column : columns) run_.report.unmapped.push_back({table, column});
      record_.notices.push_back(fmt::format(
          "{} neither reads nor ignores these unmapped columns of {}: {}", table.ToString(),
          lakehouse_.project().FindDerived(table)->from->ToString(), Join(columns, ", ")));
    }
  }

  // Whether a file went into bronze without having been decoded.
  bool trusted_a_file() const { return trusted_a_file_; }

 private:
  DraftTables& tables() const { return *run_.tables; }
  Engines& engines() const { return *run_.engines; }

  void Begin() {
    std::unique_ptr<Lock> lock;
    if (preview_) lock = lakehouse_.warehouse().WaitForLock(kPipelineLock);
    run_.tables = std::make_unique<DraftTables>(lakehouse_);
    if (lock) tables().Pin();
  }

  // A promotion lands files only for a table that it brings, or reads otherwise.
  bool MayLoad(const BronzeTable& table) {
    if (options_.promoted.empty()) return true;
    const RunStep* last = tables().LastStep(table.name);
    return last == nullptr || ReadsOtherwise(table, *last);
  }

  void NoteLeftOut() {
    std::vector<TableName>& names = run_.report.left_out = ProjectTables(lakehouse_.project());
    for (const BronzeTable* table : graph_.bronze) std::erase(names, table->name);
    for (const TableNode& node : graph_.derived) std::erase(names, node.table->name);
  }

  // Silver's pass decodes every column of every new row, for the quarantine's sake.
  bool SilverDecodes(const BronzeTable& table) const {
    return decoding_ == Decoding::kWhereverCheapest &&
           engines().options().engine == EngineKind::kDuckDb &&
           std::ranges::any_of(graph_.derived, [&](const TableNode& node) {
             return node.table->from == table.name &&
                    std::ranges::all_of(node.inputs, [&](const TableName& input) {
                      return input == table.name || tables().Exists(input);
                    });
           });
  }

  void IngestAll(const std::vector<const BronzeTable*>& tables) {
    postgres::Feeds feeds(lakehouse_, tables,
                          !preview_ && lakehouse_.project().environment.empty());
    for (const BronzeTable* table : tables) Blaming(table->name, [&] { Ingest(*table, feeds); });
  }

  void Ingest(const BronzeTable& table, postgres::Feeds& feeds) {
    lakehouse_.context().log.Working(table.name.ToString());
    const RunStep* last = tables().LastStep(table.name);
    // It opens the table, so for one that was ours it waits until there is something to load.
    const auto require_own = [&] { tables().RequireOwnName(table.name, table.origin); };
    if (last == nullptr) require_own();
    // A preview holds no lock, so other runs may have taken numbers since it began.
    if (next_load_ == 0 || preview_)
      next_load_ = std::max(next_load_, lakehouse_.catalog().LastLoadId() + 1);
    if (!lakehouse_.project().environment.empty()) next_load_ = std::max(next_load_, kFirstOwnLoad);
    const IngestRequest request{.run = record_.id,
                                .first_load = next_load_,
                                .now = record_.started_at,
                                .settle = options_.settle,
                                .hold_undone = hold_undone_,
                                .decode = !SilverDecodes(table),
                                .state = last != nullptr ? last->state : "",
                                .spool = spool_,
                                .polling = options_.polling,
                                .feeds = &feeds,
                                .preview = preview_};
    RunStep step{.action = StepAction::kLoad, .started_at = Now()};
    IngestResult result = cupel::Ingest(table, request, lakehouse_, tables().draft());
    Append(run_.seen, result.seen);
    for (const Error& error : result.set_aside)
      run_.report.set_aside.emplace_back(table.name, error);
    Append(record_.notices, result.notices);
    const bool created = !tables().Existed(table.name) && tables().Find(table.name);
    const bool described = ApplyDeclaredColumns(table, tables(), engines());
    if (result.loads.empty() && !created && !described && result.state == request.state) return;

    require_own();
    tables().NoteState(table.name, result.state);
    tables().AddLoads(result.loads);
    tables().AddLoads(result.forgotten);
    Append(run_.forgotten, result.forgotten);
    if (!result.forgotten.empty()) step.action = StepAction::kRebuild;
    modified_.merge(result.modified);
    erased_[table.name] = result.erased;
    int64_t loads = 0;
    int64_t rows = 0;
    for (const Load& load : result.loads) {
      next_load_ = std::max(next_load_, load.id + 1);
      if (load.run != record_.id) continue;
      ++loads;
      rows += load.rows;
      step.bytes_read += load.bytes;
    }
    trusted_a_file_ = trusted_a_file_ || result.undecoded;
    out_of_order_ = out_of_order_ || result.out_of_order;
    step.reason = table.OfEvents()
                      ? Counted(rows, table.From<PostgresSource>() != nullptr ? "row" : "event")
                      : Counted(loads, "file") + ", " + Counted(rows, "row");
    if (result.removed > 0)
      step.reason += fmt::format("; {} left the source", Counted(result.removed, "file"));
    if (result.loads.empty() && !created) step.action = StepAction::kUpdate;
    step.state = std::move(result.state);
    tables().CloseStep(table.name, step);
    record_.steps.push_back(std::move(step));
    Append(run_.report.loads, result.loads);
  }

  Lakehouse& lakehouse_;
  const RunOptions& options_;
  const Decoding decoding_;
  DraftRun& run_;
  RunRecord& record_;
  Spool* spool_ = nullptr;
  Graph graph_;
  Derived derived_;
  LoadId next_load_ = 0;
  std::map<LoadId, Micros> modified_;
  std::map<TableName, int64_t> erased_;
  bool preview_ = false;
  bool hold_undone_ = false;
  bool out_of_order_ = false;  // Incremental steps count on loads coming in order.
  bool trusted_a_file_ = false;
};

// Adds the tables that the run's failure is blamed on. False if it would fail without them too.
bool NoteFailed(const RunReport& report, std::set<TableName>& failed,
                std::vector<TableError>& faults) {
  const size_t before = failed.size();
  for (const TableError& fault : report.faults) failed.insert(fault.table());
  if (failed.size() == before) return false;
  Append(faults, report.faults);
  return true;
}

void NoteGoingOn(const std::vector<TableError>& faults, RunReport& report) {
  for (const TableError& fault : faults) report.record.notices.emplace_back(fault.what());
  for (const TableName& name : report.held_back) {
    report.record.notices.push_back(name.ToString() +
                                    " is held back: it reads a table that failed");
  }
  Append(report.faults, faults);
}

EngineKind EngineFor(const Project& project, const RunOptions& options) {
  const bool trino = options.use_trino.value_or(project.use_trino);
  if (trino && !project.trino) {
    throw Error(ErrorKind::kUsage, "the project names no Trino cluster",
                "add `engine: {trino: http://host:8080}` to cupel.yml");
  }
  return trino ? EngineKind::kTrino : EngineKind::kDuckDb;
}

}  // namespace

RunRecord NewRecord(Catalog& catalog) {
  const std::vector<RunRecord> last = catalog.Runs(1);
  if (last.empty()) return {.id = 1, .started_at = Now()};
  if (IsFarAhead(last[0].started_at, Now())) {
    return {
        .id = last[0].id + 1,
        .notices = {fmt::format("run {} is dated {}, far ahead of this clock: check both clocks",
                                last[0].id, FormatIso(last[0].started_at))},
        .started_at = Now()};
  }
  return {.id = last[0].id + 1, .started_at = std::max(Now(), last[0].started_at + kMillisecond)};
}

void SetStatus(RunReport& report) {
  RunRecord& record = report.record;
  const bool whole = report.set_aside.empty() && report.faults.empty();
  record.status = report.failure ? RunStatus::kFailed
                  : whole        ? RunStatus::kOk
                                 : RunStatus::kPartial;
  if (!report.set_aside.empty()) record.error = report.set_aside[0].what();
  if (!report.faults.empty()) record.error = report.faults[0].what();
  if (report.failure) record.error = report.failure->what();
}

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::kOutOfMemory, "out of memory",
            "allow less with --memory, or use fewer --threads"};
  } catch (const std::exception& error) {
    return {ErrorKind::kInternal, error.what()};
  }
}

DraftRun PrepareRun(Lakehouse& lakehouse, const RunOptions& options, RunUse use) {
  const EngineKind engine = EngineFor(lakehouse.project(), options);
  for (const std::string& name : options.tables) ParseSelector(name, lakehouse.project());
  std::set<TableName> failed;
  if (!options.promoted.empty()) {
    Catalog promoted = lakehouse.catalog().OfEnvironment(options.promoted);
    failed = RedefinedTables(lakehouse.project(), promoted);
  }
  const std::vector<Rename> renames = PendingRenames(lakehouse);
  if (use == RunUse::kPublish) RenameTables(renames, lakehouse);
  RunRecord record = NewRecord(lakehouse.catalog());
  for (const Rename& rename : renames) {
    record.notices.push_back(
        use == RunUse::kPublish
            ? fmt::format("run {} renamed {}", record.id - 1, rename.ToString())
            : fmt::format("a run renames {} and keeps its rows; here it shows as new",
                          rename.ToString()));
  }
  record.engine = engine == EngineKind::kTrino ? "trino" : "duckdb";
  Log& log = lakehouse.context().log;
  Decoding decoding = Decoding::kWhereverCheapest;
  int threads = lakehouse.context().threads;
  std::optional<duck::ThreadLimit> limit;
  std::vector<TableError> faults;
  while (true) {
    if (threads < lakehouse.context().threads) limit.emplace(lakehouse.duckdb(), threads);
    DraftRun run{.report = {.record = record}};
    Attempt attempt(lakehouse, options, decoding, run);
    try {
      attempt.Make(engine, use, threads, failed);
    } catch (const std::exception& thrown) {
      const Error error = CurrentError();
      // Each thread holds a row group of its input, which cannot be spilled.
      if (error.kind() == ErrorKind::kOutOfMemory && threads > 1) {
        threads /= 2;
        log.Info(fmt::format("Out of memory: starting again on {}.", Counted(threads, "thread")));
        continue;
      }
      const bool about_data = error.kind() != ErrorKind::kProject &&
                              error.kind() != ErrorKind::kInterrupted &&
                              error.kind() != ErrorKind::kOutOfMemory;
      if (about_data && attempt.trusted_a_file()) {
        // A damaged file may be the cause. Bronze will find it and set it aside.
        log.Debug(fmt::format("starting again, after: {}", error.what()));
        decoding = Decoding::kInBronze;
        continue;
      }
      attempt.TakeSteps();
      run.report.failure = error;
      if (const auto* fault = dynamic_cast<const TableError*>(&thrown))
        run.report.faults = {*fault};
    }
    if (options.keep_going && NoteFailed(run.report, failed, faults)) continue;
    NoteGoingOn(faults, run.report);
    log.Working("");
    SetStatus(run.report);
    return run;
  }
}

}  // namespace cupel
