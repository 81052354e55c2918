#include "transform/incremental/execute.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "catalog/ledger.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/incremental/equal_rows.h"
#include "transform/incremental/load_rows.h"
#include "transform/incremental/query_delta.h"
#include "transform/incremental/ruled_rows.h"
#include "transform/rules/apply_rules.h"
#include "transform/rules/unreadable.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

// Files under this size are written again with each change, so that a small table stays one file.
constexpr int64_t kSmallFile = int64_t{256} << 10;

class Executor {
 public:
  Executor(const StepJob& job, Engine& engine, duck::Planner& planner)
      : job_(job),
        model_(job.model),
        query_(job.model.query),
        engine_(engine),
        planner_(planner),
        work_(job, engine, planner) {}

  StepResult operator()(const Skip& /*skip*/) { return Finish(); }

  StepResult operator()(const Rebuild& /*rebuild*/) {
    rebuilding_ = true;
    Scans all;
    for (const auto& [name, input] : model_.inputs) all[name] = RowsInForce(input);
    work_.Store(RowsKeepingGroups(work_, work_.Over(all)), StoredRows::kReplaced,
                work_.RowsGiven(all));
    for (Change& change : result_.changes) change.remove_all = true;
    if (model_.source.is_bronze) {
      const TableName& from = *model_.definition->from;
      result_.taken.superseded =
          RowsOf(model_.inputs.at(from).table->PlanScan()) - RowsOf(all[from]);
      result_.taken.rows_in += result_.taken.superseded;
    }
    return Finish();
  }

  StepResult operator()(const AppendRows& append) {
    const Scans inserted = work_.Changed(append.drivers, {&ChangeSet::inserted});
    if (std::ranges::any_of(inserted,
                            [](const auto& each) { return !each.second.tasks.empty(); })) {
      work_.Store({query_.sql, work_.Over(inserted)}, StoredRows::kStay, work_.RowsGiven(inserted));
    }
    if (!model_.definition->from) result_.work = "append the new rows";
    return Finish();
  }

  StepResult operator()(const MergeGroups& merge) {
    const ChangeAnalysis& analysis = merge.analysis;
    const std::string fresh = engine_.Stage(work_.AsStored(
        {query_.sql, work_.Over(work_.Changed(analysis.drivers, {&ChangeSet::inserted}))}));
    const int64_t groups = work_.Count(fresh);
    result_.work = groups == 0 ? "the new rows reach no group"
                               : "merge the new rows into " + Counted(groups, "group");
    if (groups == 0) return Finish();

    std::vector<std::string> items;
    std::vector<std::string> group_by;
    for (size_t i = 0; i < query_.schema.fields.size(); ++i) {
      const Field& field = query_.schema.fields[i];
      const std::string& merger = analysis.mergers->at(i);
      const std::string column = QuoteName(field.name);
      if (merger.empty()) group_by.push_back(column);
      const std::string merged =
          fmt::format("CAST({}({}) AS {})", merger, column, duck::SqlType(field.type));
      items.push_back(As(merger.empty() ? column : merged, field.name));
    }
    const std::string both = AllColumns(TakeOut(0, KeyNames(analysis), fresh) + " AS stored") +
                             "\nUNION ALL\n" + AllColumns(fresh + " AS fresh");
    work_.Write(0, Select(items, Named(both, "parts")) +
                       (group_by.empty() ? "" : "\nGROUP BY " + Join(group_by, ", ")));
    return Finish();
  }

  StepResult operator()(const RecomputeKeys& recompute) {
    const ChangeAnalysis& analysis = recompute.analysis;
    const Scans files =
        work_.Changed(analysis.drivers, {&ChangeSet::inserted, &ChangeSet::deleted});
    const std::optional<std::string> keys_sql = TouchedKeysSql(analysis);
    if (!keys_sql) return {.instead = Rebuild{"its groups cannot be computed apart"}};
    const std::string touched = engine_.Stage({*keys_sql, work_.Over(files)});
    const int64_t count = work_.Count(touched);
    result_.work = count == 0 ? "the changed rows reach no group"
                              : "recompute " + Counted(count, analysis.row_wise ? "row" : "group");
    if (count == 0) return Finish();

    // The groups that other files hold come out incomplete, and the join leaves them out.
    Scans reached;
    for (const TableName& driver : analysis.drivers) {
      reached[driver] =
          RowsInForce(model_.inputs.at(driver), Sharing(analysis, driver, files.at(driver)));
    }
    const std::vector<std::string> keys = KeyNames(analysis);
    const std::string rows = OfKeys(analysis, touched);
    if (!model_.rules) {
      const std::string staying = Staying(0, keys, TakeOut(0, keys, touched), touched);
      const Query fresh = work_.AsStored({rows, work_.Over(reached)});
      work_.Write(
          0, {AllColumns(Named(staying, "staying")) + "\nUNION ALL\n" + fresh.sql, fresh.inputs});
      return Finish();
    }
    if (model_.definition->unique) {
      ReplaceRuledRows(work_, {rows, work_.Over(AsBefore(reached))}, {rows, work_.Over(reached)});
      return Finish();
    }
    const Ledger gone =
        CountFates({model_, {rows, work_.Over(AsBefore(reached))}}, engine_, planner_);
    if (RemoveKeys(0, keys, touched) != gone.kept ||
        RemoveKeys(1, keys, touched) != gone.quarantined) {
      return {.instead = Rebuild{"its stored rows are not what its rules gave before"}};
    }
    result_.moved = Ledger() - gone;
    work_.Store({rows, work_.Over(reached)}, StoredRows::kStay, std::nullopt);
    return Finish();
  }

  StepResult operator()(const ReplaceRows& replace) {
    const std::optional<Delta> delta = model_.definition->from
                                           ? DeltaOfTable(work_)
                                           : DeltaOfQuery(work_, query_.plan, replace.analysis);
    if (!delta) return std::move(result_);
    if (model_.rules) {
      ReplaceRuledRows(work_, *delta);
      return Finish();
    }
    const auto stage = [&](const std::optional<Relations>& inputs) {
      return inputs ? engine_.Stage(work_.AsStored({query_.sql, *inputs})) : "";
    };
    const NetRows net = ReplaceEqualRows(work_, 0, stage(delta->gone), stage(delta->came));
    result_.work = fmt::format("remove {} and add {}", Counted(net.gone_count, "row"),
                               FormatCount(net.came_count));
    return Finish();
  }

  template <typename Other>
  StepResult operator()(const Other& strategy) {
    Carry(strategy, work_);
    return Finish();
  }

 private:
  // Quarantines the unreadable lines that the query was not given.
  StepResult Finish() {
    if (!result_.instead && !rebuilding_) {
      CountSuperseded(work_);
      RemoveUnreadable(work_);
    }
    if (result_.instead) return std::move(result_);
    for (const auto& [name, input] : model_.inputs) {
      if (!model_.SetsAside(name) || !(rebuilding_ || job_.changes.contains(name))) continue;
      const Scan scan =
          rebuilding_
              ? RowsInForce(input, {.op = Predicate::Op::kNotNull,
                                    .field_id = input.table->schema().Find(kProblemColumn)->id})
              : job_.changes.at(name).inserted;
      if (scan.tasks.empty()) continue;
      const int64_t rows =
          work_.Write(1, UnreadableRowsSql(*input.table, RelationOf(engine_, *input.table, scan),
                                           job_.targets.at(1)->schema()));
      if (rows == 0) continue;
      result_.taken = result_.taken +
                      Ledger{.rows_in = rows, .quarantined = rows, .rules = {{kUnreadable, rows}}};
    }
    return std::move(result_);
  }

  // Scans of the drivers, with their changes undone.
  Scans AsBefore(Scans scans) const {
    for (auto& [driver, scan] : scans) {
      if (!job_.changes.contains(driver)) continue;
      const ChangeSet& change = job_.changes.at(driver);
      std::set<std::string> inserted;
      for (const ScanTask& task : change.inserted.tasks) inserted.insert(task.file.location);
      std::erase_if(scan.tasks,
                    [&](const ScanTask& task) { return inserted.contains(task.file.location); });
      Append(scan.tasks, change.deleted.tasks);
    }
    return scans;
  }

  std::vector<std::string> KeyNames(const ChangeAnalysis& analysis) const {
    std::vector<std::string> names;
    names.reserve(analysis.keys.size());
    for (const size_t key : analysis.keys) names.push_back(query_.schema.fields.at(key).name);
    return names;
  }

  std::string AllColumns(const std::string& from) const {
    return Select(Quoted(query_.schema.Names()), from);
  }

  // The keys of the drivers' rows. Where it can, it takes them from the user's own query.
  std::optional<std::string> TouchedKeysSql(const ChangeAnalysis& analysis) {
    std::string rows = query_.sql;
    if (!analysis.shows_every_key) {
      const auto printed = PrintRows(planner_.session(), query_.plan, *analysis.rows);
      if (!printed) return std::nullopt;
      rows = printed->sql;
    }
    std::vector<std::string> items;
    for (size_t i = 0; i < analysis.keys.size(); ++i) {
      const Field& field = query_.schema.fields.at(analysis.keys[i]);
      const std::string key = QuoteName(analysis.shows_every_key ? field.name : KeyName(i));
      items.push_back(
          As(fmt::format("CAST({} AS {})", key, duck::SqlType(field.type)), field.name));
    }
    items[0] = "DISTINCT " + items[0];
    return Select(items, Named(rows, "changed"));
  }

  // The query's rows that have one of the keys in `touched`.
  std::string OfKeys(const ChangeAnalysis& analysis, const std::string& touched) const {
    std::vector<std::string> matches;
    for (const size_t key : analysis.keys) {
      const Field& field = query_.schema.fields.at(key);
      matches.push_back(fmt::format("CAST(r.{0} AS {1}) IS NOT DISTINCT FROM touched.{0}",
                                    QuoteName(field.name), duck::SqlType(field.type)));
    }
    return fmt::format("SELECT * FROM {}\nSEMI JOIN {} AS touched ON {}", Named(query_.sql, "r"),
                       touched, Join(matches, " AND "));
  }

  // Lets through the files of a driver that may share a key with its changed rows.
  Predicate Sharing(const ChangeAnalysis& analysis, const TableName& driver, const Scan& changed) {
    std::vector<KeyColumn> columns;
    for (const Rounding& shared : analysis.shared) {
      const Field* field = model_.inputs.at(driver).table->schema().Find(shared.column);
      if (field != nullptr) columns.push_back({*field, shared.grain});
    }
    if (columns.empty()) return {};
    // As stored, since the bounds of files are.
    const std::string rows = RelationOf(engine_, *model_.inputs.at(driver).table, changed);
    return KeyRangeFilter(engine_, "FROM " + rows + " AS changed", columns);
  }

  // Removes the files of a target that may hold one of the keys in `touched`, and returns a
  // relation of their rows.
  std::string TakeOut(size_t target, const std::vector<std::string>& keys,
                      const std::string& touched) {
    const Table& table = *job_.targets.at(target);
    Scan scan = table.PlanScan();
    const auto small = [&](const ScanTask& task) {
      return table.spec().fields.empty() && task.file.bytes < kSmallFile;
    };
    if (!std::ranges::all_of(scan.tasks, small)) {
      std::vector<KeyColumn> key;
      key.reserve(keys.size());
      for (const std::string& name : keys) key.push_back({*table.schema().Find(name)});
      const Predicate filter = KeyRangeFilter(engine_, "FROM " + touched + " AS keys", key);
      std::set<std::string> reached;
      for (const ScanTask& task : table.PlanScan({.filter = filter}).tasks) {
        reached.insert(task.file.location);
      }
      std::erase_if(scan.tasks, [&](const ScanTask& task) {
        return !small(task) && !reached.contains(task.file.location);
      });
    }
    for (const ScanTask& task : scan.tasks) result_.changes[target].removed.push_back(task.file);
    result_.bytes_read += BytesOf(scan);
    return engine_.Relation(scan, {});
  }

  std::string Staying(size_t target, const std::vector<std::string>& keys,
                      const std::string& stored, const std::string& touched) const {
    std::string match = SameKey(keys, "r", "touched");
    if (target == 1)
      match += fmt::format(" AND r.{}[1] <> {}", kReasonsColumn, QuoteText(kUnreadable));
    return Select(Quoted(job_.targets.at(target)->schema().Names()),
                  fmt::format("{} AS r\nANTI JOIN {} AS touched ON {}", stored, touched, match));
  }

  // Returns how many rows had one of the keys.
  int64_t RemoveKeys(size_t target, const std::vector<std::string>& keys,
                     const std::string& touched) {
    const std::string stored = TakeOut(target, keys, touched);
    const Change& change = result_.changes[target];
    if (change.removed.empty()) return 0;
    int64_t rows = -work_.Write(target, Staying(target, keys, stored, touched));
    for (const DataFile& file : change.removed) rows += file.rows;
    return rows;
  }

  const StepJob& job_;
  const Model& model_;
  const ModelQuery& query_;
  Engine& engine_;
  duck::Planner& planner_;
  bool rebuilding_ = false;
  StepWork work_;
  StepResult& result_ = work_.result();
};

}  // namespace

StepResult Execute(const Strategy& strategy, const StepJob& job, Engine& engine,
                   duck::Planner& planner) {
  Executor executor(job, engine, planner);
  try {
    return std::visit(executor, strategy);
  } catch (const Error& error) {
    // The others compute from some of the rows, and ln(sum(x)) may fail on only a part. If the
    // fault is real, the rebuild meets it too.
    const bool partial =
        !std::holds_alternative<Rebuild>(strategy) && !std::holds_alternative<AppendRows>(strategy);
    if (!partial || (error.kind() != ErrorKind::kData && error.kind() != ErrorKind::kSql)) throw;
    planner.session().instance().context().log.Debug(error.what());
    return {.instead = Rebuild{"its groups cannot be computed apart"}};
  }
}

}  // namespace cupel
