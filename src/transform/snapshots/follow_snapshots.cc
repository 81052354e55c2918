#include "transform/snapshots/follow_snapshots.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "catalog/ledger.h"
#include "catalog/superseded.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/incremental/equal_rows.h"
#include "transform/incremental/keyed_tables.h"
#include "transform/incremental/ruled_rows.h"
#include "transform/rules/apply_rules.h"
#include "transform/snapshots/timeline.h"

namespace cupel {
namespace {

std::set<LoadId> LoadsOf(const Scan& scan) {
  std::set<LoadId> loads;
  const int column = scan.schema.Find(kLoadIdColumn)->id;
  for (const ScanTask& task : scan.tasks)
    loads.insert(std::get<int64_t>(task.constants.at(column)));
  return loads;
}

class SnapshotStep {
 public:
  explicit SnapshotStep(StepWork& work)
      : work_(work),
        engine_(work.engine()),
        result_(work.result()),
        model_(work.model()),
        rules_(*model_.rules),
        unique_(*model_.definition->unique),
        from_(*model_.definition->from),
        input_(model_.inputs.at(from_)),
        moment_(MomentOf(rules_)) {}

  void Build(const Scan& files) {
    const JudgedRows all = Judge(files, Judging::kToStore);
    NoteMoments(all);
    result_.taken = all.ledger;
    if (!all.quarantined.empty()) {
      work_.Write(RowQuery::kQuarantined, "FROM " + all.quarantined + " AS quarantined");
    }
    if (all.candidates.empty()) return;
    const Sightings sightings{"", all.candidates, all.held, MomentsOfFiles(input_.set_aside)};
    result_.taken.kept = work_.Write(0, TimelineSql(unique_, rules_, sightings, engine_));
    result_.taken.duplicates = all.ledger.kept - result_.taken.kept;
  }

  void Follow() {
    const ChangeSet& change = work_.job().changes.at(from_);
    const TableState& before = work_.job().standing.before.value();
    result_.moments = before.moments;
    for (const LoadId load : LoadsOf(change.deleted)) result_.moments.erase(load);
    const JudgedRows gone = Judge(change.deleted, Judging::kToCompare);
    const JudgedRows came = Judge(change.inserted, Judging::kToStore);
    std::set<std::string> files;
    std::ranges::set_symmetric_difference(before.inputs.at(from_).set_aside, input_.set_aside,
                                          std::inserter(files, files.end()));
    const std::optional<std::string> start = Earliest(gone, came, MomentsOfFiles(files));
    const std::set<LoadId> again = start ? LoadsFrom(*start) : std::set<LoadId>();
    if (!again.empty() || gone.ledger.rows_in > 0) {
      const std::string reason = unique_.history
                                     ? WhyRowsStay(model_)
                                     : "an earlier snapshot changed, and it has no history";
      if (!reason.empty()) return work_.RebuildInstead(reason);
    }
    NoteMoments(came);
    ReplaceEqualRows(work_, RowQuery::kQuarantined, gone.quarantined, came.quarantined);
    if (result_.instead) return;
    result_.taken = came.ledger;
    result_.moved = Ledger() - gone.ledger;
    if (start) Resume(*start, came, again, LoadsOf(change.inserted));
  }

 private:
  JudgedRows Judge(const Scan& files, Judging judging) {
    if (files.tasks.empty()) return {.ledger = EmptyLedger(*model_.definition)};
    const Scans scans = {{from_, files}};
    return JudgeRows({model_, {model_.query.sql, work_.Over(scans)}, work_.RowsGiven(scans)},
                     judging, engine_, work_.planner());
  }

  std::string Literal(const std::string& text) const {
    return fmt::format("CAST({} AS {})", QuoteText(text), duck::SqlType(moment_.type));
  }

  void NoteMoments(const JudgedRows& judged) {
    const std::vector<std::string> columns = {kLoadIdColumn, moment_.name};
    const std::string rows = UnionOf(columns, {judged.candidates, judged.held});
    if (rows.empty()) return;
    const Rows last =
        engine_.Fetch(fmt::format("SELECT {0}, max({1}) FROM {2} GROUP BY {0}", kLoadIdColumn,
                                  QuoteName(moment_.name), Named(rows, "judged")));
    for (size_t i = 0; i < last.size(); ++i) {
      if (last.cells[i][1]) result_.moments[last.Integer(i, 0)] = {.last = last.Text(i, 1)};
    }
    if (judged.candidates.empty()) return;
    const Rows kept = engine_.Fetch(
        fmt::format("SELECT DISTINCT {} FROM {} AS kept", kLoadIdColumn, judged.candidates));
    for (size_t i = 0; i < kept.size(); ++i) result_.moments.at(kept.Integer(i, 0)).keeps = true;
  }

  // As SQL. A moment that a file's name alone does not tell is left out.
  std::vector<std::string> MomentsOfFiles(const std::set<std::string>& files) const {
    std::vector<std::string> moments;
    for (const std::string& file : files) {
      try {
        const Rows told = work_.planner().session().Query(fmt::format(
            "SELECT CAST((\n{}\n) AS {}) FROM (SELECT {} AS {})", unique_.order_by.at(0).text,
            duck::SqlType(moment_.type), QuoteText(file), kSourceFileColumn));
        if (told.cells.at(0).at(0)) moments.push_back(Literal(told.Text(0, 0)));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kSql && error.kind() != ErrorKind::kData) throw;
      }
    }
    return moments;
  }

  // As SQL; empty if there is no moment among them all.
  std::optional<std::string> Earliest(const JudgedRows& gone, const JudgedRows& came,
                                      const std::vector<std::string>& moments) const {
    std::vector<std::string> parts = {gone.candidates, gone.held, came.candidates, came.held};
    for (const std::string& moment : moments)
      parts.push_back("(SELECT " + As(moment, moment_.name) + ")");
    const std::string all = UnionOf({moment_.name}, parts);
    if (all.empty()) return std::nullopt;
    const Rows least =
        engine_.Fetch(Select({"min(" + QuoteName(moment_.name) + ")"}, Named(all, "moments")));
    return least.cells[0][0] ? std::optional(Literal(least.Text(0, 0))) : std::nullopt;
  }

  // Of those taken in before, the loads that have a row at or after `start`.
  std::set<LoadId> LoadsFrom(const std::string& start) const {
    std::vector<std::string> known;
    for (const auto& [load, moment] : result_.moments) {
      known.push_back(fmt::format("({}, {})", load, QuoteText(moment.last)));
    }
    if (known.empty()) return {};
    const Rows later = work_.planner().session().Query(fmt::format(
        "SELECT id FROM (VALUES {}) AS loads (id, moment) WHERE CAST(moment AS {}) >= {}",
        Join(known, ", "), duck::SqlType(moment_.type), start));
    std::set<LoadId> loads;
    for (size_t i = 0; i < later.size(); ++i) loads.insert(later.Integer(i, 0));
    return loads;
  }

  // The stored rows that the snapshots from `start` on have a say in.
  RowsOfKeys StoredFrom(const std::string& start) const {
    const Table& table = work_.target(0);
    RowsOfKeys stored{.scan = table.PlanScan()};
    result_.bytes_read += BytesOf(stored.scan);
    stored.rows = engine_.Stage(
        fmt::format("FROM {} AS r", engine_.Relation(stored.scan, PlaceColumns())) +
        (unique_.history ? fmt::format(" WHERE {0} IS NULL OR {0} >= {1}", kValidToColumn, start)
                         : ""));
    stored.count = work_.Count(stored.rows);
    return stored;
  }

  void Resume(const std::string& start, const JudgedRows& came, const std::set<LoadId>& again,
              const std::set<LoadId>& fresh) {
    Scan files = RowsInForce(input_);
    files.tasks = TakeLoads(files, again);
    const JudgedRows old = Judge(files, Judging::kToCompare);
    const std::string moment = QuoteName(moment_.name);
    const auto since = [&](const std::vector<std::string>& columns,
                           const std::vector<std::string>& parts) {
      const std::string all = UnionOf(columns, parts);
      return all.empty() ? ""
                         : fmt::format("(FROM {} WHERE {} >= {})", Named(all, "r"), moment, start);
    };
    const RowsOfKeys stored = StoredFrom(start);
    const Sightings sightings{
        .standing = fmt::format("(FROM {} AS r WHERE {} < {})", stored.rows, moment, start),
        .kept = since(rules_.kept.Names(), {old.candidates, came.candidates}),
        .held = since(HeldColumns(rules_), {old.held, came.held}),
        .incomplete = MomentsOfFiles(input_.set_aside)};
    const std::string rows = engine_.Stage(TimelineSql(unique_, rules_, sightings, engine_));
    const NetRows net = ReplaceRowsOfKeys(work_, 0, stored, rows);

    // So far the ledger has every row that passed the rules as kept.
    Ledger& taken = result_.taken;
    const int64_t passed = taken.kept;
    taken.kept = fresh.empty()
                     ? 0
                     : work_.Count(fmt::format("(FROM {} AS r WHERE {})", rows, IsOfLoads(fresh)));
    taken.duplicates = passed - taken.kept;
    const int64_t others_gained = net.came_count - net.gone_count - taken.kept;
    result_.moved.duplicates = result_.moved.kept - others_gained;
    result_.moved.kept = others_gained;
    result_.work =
        fmt::format("follow {}{}", Counted(std::ssize(fresh), "new snapshot file"),
                    again.empty() ? "" : fmt::format(", and read {} again", again.size()));
  }

  StepWork& work_;
  Engine& engine_;
  StepResult& result_;
  const Model& model_;
  const RowQuery& rules_;
  const Unique& unique_;
  const TableName& from_;
  const TableInput& input_;
  const Field& moment_;
};

}  // namespace

void Carry(const FollowSnapshots& /*follow*/, StepWork& work) { SnapshotStep(work).Follow(); }

void BuildFromSnapshots(StepWork& work, const Scan& files) { SnapshotStep(work).Build(files); }

}  // namespace cupel
