#include "run/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "run/draft_run.h"
#include "run/old_loads.h"
#include "run/personal_columns.h"
#include "sql/compose.h"
#include "transform/incremental/change_set.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

std::vector<std::string> ColumnsNotIn(const Schema& schema, const Schema& other) {
  std::vector<std::string> names;
  for (const Field& field : schema.fields) {
    const Field* same = other.Find(field.name);
    if (same == nullptr || !SameType(same->type, field.type)) names.push_back(field.name);
  }
  return names;
}

class Measurer {
 public:
  Measurer(const RunStep& step, int64_t sample_rows, DraftTables& tables, Engines& engines)
      : tables_(tables),
        engines_(engines),
        sample_rows_(sample_rows),
        before_(tables.Before(step.table)),
        after_(tables.Find(step.table)),
        effect_{.table = step.table, .ledger_after = step.total} {}

  TableEffect Measure() {
    const TableName& name = effect_.table;
    if (const RunStep* last = tables_.LastStep(name)) effect_.ledger_before = last->total;
    Scan now = after_->PlanScan();
    Scan then = before_ ? before_->PlanScan() : Scan();
    effect_.rows_before = RowsOf(then);
    effect_.rows_after = RowsOf(now);
    if (before_) {
      effect_.columns_added = ColumnsNotIn(after_->schema(), before_->schema());
      effect_.columns_removed = ColumnsNotIn(before_->schema(), after_->schema());
    }
    const ChangeSet files = ChangeBetween(std::move(then), std::move(now));
    const Scan& added = files.inserted;
    const Scan& removed = files.deleted;
    effect_.rows_added = RowsOf(added);
    effect_.rows_removed = RowsOf(removed);
    std::string gained = added.tasks.empty() ? "" : RelationOf(engines_.engine(), *after_, added);
    std::string lost =
        removed.tasks.empty() ? "" : RelationOf(engines_.engine(), *before_, removed);
    if (!gained.empty() && !lost.empty()) Compare(gained, lost);
    if (name.layer() != Layer::kBronze && sample_rows_ > 0) TakeSamples(gained, lost);
    return std::move(effect_);
  }

 private:
  // Rows that were only written again are no change.
  void Compare(std::string& gained, std::string& lost) {
    std::vector<std::string> shared = after_->schema().Names();
    std::erase_if(shared,
                  [&](const std::string& name) { return HasName(effect_.columns_added, name); });
    if (shared.empty()) return;
    const auto without = [&](const std::string& a, const std::string& b) {
      return "(" + Select(Quoted(shared), a + " AS a") + "\nEXCEPT ALL\n" +
             Select(Quoted(shared), b + " AS b") + ")";
    };
    const std::string left = without(lost, gained);
    gained = engines_.engine().Stage("FROM " + without(gained, lost) + " AS gained");
    lost = left;
    effect_.rows_added =
        engines_.engine().Fetch("SELECT count(*) FROM " + gained + " AS gained").Integer(0, 0);
    effect_.rows_removed = effect_.rows_before + effect_.rows_added - effect_.rows_after;
  }

  void TakeSample(const std::string& label, const std::string& relation, const std::string& where) {
    Rows rows = engines_.engine().Fetch(
        fmt::format("FROM {} AS sampled WHERE {} LIMIT {}", relation, where, sample_rows_));
    if (!rows.empty()) effect_.samples.push_back({label, std::move(rows)});
  }

  void TakeSamples(const std::string& gained, const std::string& lost) {
    const DerivedTable* producer = ProducerOf(tables_.project(), effect_.table);
    if (effect_.rows_added > 0 && producer != nullptr &&
        effect_.table == QuarantineOf(producer->name)) {
      const Rows reasons = engines_.engine().Fetch(
          fmt::format("SELECT DISTINCT unnest({}) AS reason FROM {} AS gained ORDER BY reason",
                      kReasonsColumn, gained));
      for (size_t i = 0; i < reasons.size(); ++i) {
        const std::string reason = reasons.Text(i, 0);
        TakeSample(reason, gained,
                   fmt::format("list_contains({}, {})", kReasonsColumn, QuoteText(reason)));
      }
    } else if (effect_.rows_added > 0) {
      TakeSample("added", gained, "true");
    }
    if (effect_.rows_removed > 0) TakeSample("removed", lost, "true");
  }

  DraftTables& tables_;
  Engines& engines_;
  int64_t sample_rows_;
  TablePtr before_;
  TablePtr after_;
  TableEffect effect_;
};

}  // namespace

RunPlan PlanRun(Lakehouse& lakehouse, const RunOptions& options, int64_t sample_rows) {
  DraftRun run = PrepareRun(lakehouse, options, RunUse::kPreview);
  if (!run.report.failure) Append(run.report.record.notices, PersonalGoldWarnings(lakehouse, run));
  for (const BronzeTable& table : lakehouse.project().bronze) {
    const std::vector<Load> old = OldLoads(table, lakehouse);
    if (old.empty()) continue;
    run.report.record.notices.push_back(
        fmt::format("by `retain`, `cupel maintain` would remove {}, and what came of them alone",
                    DescribeOldLoads(table, old)));
  }
  RunPlan plan{.report = std::move(run.report)};
  for (const RunStep& step : plan.report.record.steps) {
    plan.effects.push_back(Measurer(step, sample_rows, *run.tables, *run.engines).Measure());
  }
  return plan;
}

}  // namespace cupel
