#include "run/draft_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/thread_limit.h"
#include "ingest/ingest.h"
#include "run/checks.h"
#include "run/derive.h"
#include "run/idle_fingerprint.h"
#include "storage/spool.h"

namespace cupel {
namespace {

// One try at a run.
class Attempt {
 public:
  Attempt(const RunOptions& options, bool careful, DraftRun& run)
      : options_(options),
        careful_(careful),
        run_(run),
        record_(run.report.record),
        bench_(*run.bench) {}

  void Make() {
    spool_ = bench_.StartSpool();
    graph_ = OrderTables(bench_, options_.tables);
    next_load_ = bench_.lakehouse().catalog().LastLoadId() + 1;
    for (const BronzeTable* table : graph_.bronze) Ingest(*table);
    if (options_.full || !record_.steps.empty() || !IsIdle(graph_, bench_)) {
      DeriveTables(graph_, options_.full, bench_, derived_);
      TakeSteps();
      run_.idle_fingerprint =
          IdleFingerprint(graph_, record_.id - (record_.steps.empty() ? 1 : 0), bench_);
    }
    std::vector<Error> blocking = TryChecks(graph_, record_.steps, bench_);
    trusted_a_file_ = false;  // Every file has been read by now, and none is to blame for more.
    if (blocking.empty()) {
      if (spool_ != nullptr) spool_->Wait();
      return;
    }
    for (size_t i = 1; i < blocking.size(); ++i) bench_.Notice(blocking[i].what());
    run_.report.failure = blocking[0];
  }

  void TakeSteps() {
    Append(record_.steps, std::exchange(derived_.steps, {}));
    for (const auto& [table, built] : std::exchange(derived_.built, {})) {
      if (built.unmapped.empty()) continue;
      for (const std::string& column : built.unmapped)
        run_.report.unmapped.push_back({table, column});
      bench_.Notice(fmt::format(
          "{} neither reads nor ignores these unmapped columns of {}: {}", table.ToString(),
          bench_.project().FindDerived(table)->from->ToString(), Join(built.unmapped, ", ")));
    }
  }

  // Whether a file went into bronze without having been decoded.
  bool trusted_a_file() const { return trusted_a_file_; }

 private:
  // Silver's pass decodes every column of every new row, for the quarantine's sake.
  bool SilverDecodes(const BronzeTable& table) const {
    return !careful_ && !bench_.on_trino() &&
           std::ranges::any_of(graph_.derived, [&](const TableNode& node) {
             return node.table->from == table.name &&
                    std::ranges::all_of(node.inputs, [&](const TableName& input) {
                      return input == table.name || bench_.Existed(input) || bench_.Find(input);
                    });
           });
  }

  void Ingest(const BronzeTable& table) {
    bench_.log().Working(table.name.ToString());
    const RunStep* last = bench_.LastStep(table.name);
    // It opens the table, so for one that was ours it waits until there is something to load.
    const auto require_own = [&] { RequireOwnName(table.name, table.origin, bench_); };
    if (last == nullptr) require_own();
    const IngestRequest request{.run = record_.id,
                                .first_load = next_load_,
                                .now = record_.started_at,
                                .settle = options_.settle,
                                .decode = !SilverDecodes(table),
                                .state = last != nullptr ? last->state : "",
                                .spool = spool_};
    RunStep step{.action = StepAction::kLoad, .started_at = Now()};
    const bool events = std::holds_alternative<StreamSource>(table.from.at(0));
    IngestResult result = cupel::Ingest(table, request, bench_.lakehouse(), bench_.draft());
    Append(run_.seen, result.seen);
    Append(run_.report.set_aside, result.set_aside);
    for (std::string& notice : result.notices) bench_.Notice(std::move(notice));
    const bool created = !bench_.Existed(table.name) && bench_.Find(table.name);
    if (result.loads.empty() && !created) return;

    require_own();
    bench_.AddLoads(result.loads);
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
    step.reason =
        events ? Counted(rows, "event") : Counted(loads, "file") + ", " + Counted(rows, "row");
    step.state = std::move(result.state);
    CloseStep(table.name, bench_, step);
    record_.steps.push_back(std::move(step));
    Append(run_.report.loads, result.loads);
  }

  const RunOptions& options_;
  const bool careful_;
  DraftRun& run_;
  RunRecord& record_;
  Workbench& bench_;
  Spool* spool_ = nullptr;
  Graph graph_;
  Derived derived_;
  LoadId next_load_ = 1;
  bool trusted_a_file_ = false;
};

bool UsesTrino(const Project& project, const RunOptions& options) {
  const bool trino = options.use_trino.value_or(project.use_trino);
  if (trino && !project.trino) {
    throw Error(ErrorKind::kUsage, "the project names no Trino cluster",
                "add `engine: {trino: http://host:8080}` to cupel.yml");
  }
  return trino;
}

}  // namespace

RunRecord NewRecord(Catalog& catalog) {
  const std::vector<RunRecord> last = catalog.Runs(1);
  if (last.empty()) return {.id = 1, .started_at = Now()};
  return {.id = last[0].id + 1, .started_at = std::max(Now(), last[0].started_at + kMillisecond)};
}

void SetStatus(RunReport& report) {
  RunRecord& record = report.record;
  record.status = report.failure             ? RunStatus::kFailed
                  : report.set_aside.empty() ? RunStatus::kOk
                                             : RunStatus::kPartial;
  if (!report.set_aside.empty()) record.error = report.set_aside[0].what();
  if (report.failure) record.error = report.failure->what();
}

DraftRun PrepareRun(Lakehouse& lakehouse, const RunOptions& options) {
  const bool trino = UsesTrino(lakehouse.project(), options);
  RunRecord record = NewRecord(lakehouse.catalog());
  record.engine = trino ? "trino" : "duckdb";
  Log& log = lakehouse.context().log;
  bool careful = false;
  int threads = lakehouse.context().threads;
  std::optional<duck::ThreadLimit> limit;
  while (true) {
    if (threads < lakehouse.context().threads) limit.emplace(lakehouse.duckdb(), threads);
    DraftRun run{.report = {.record = record},
                 .bench = std::make_unique<Workbench>(lakehouse, trino)};
    Attempt attempt(options, careful, run);
    try {
      attempt.Make();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUsage) throw;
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
        careful = true;
        continue;
      }
      attempt.TakeSteps();
      run.report.failure = error;
    }
    log.Working("");
    run.report.record.notices = run.bench->notices();
    SetStatus(run.report);
    return run;
  }
}

}  // namespace cupel
