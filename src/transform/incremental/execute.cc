#include "transform/incremental/execute.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "catalog/ledger.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/layout.h"
#include "transform/rules/apply_rules.h"
#include "transform/rules/unreadable.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

// Files under this size are written again with each change, so that a small table stays one file.
constexpr int64_t kSmallFile = int64_t{256} << 10;

using Scans = std::map<TableName, Scan>;

class Executor {
 public:
  Executor(const StepJob& job, Engine& engine, duck::Planner& planner)
      : job_(job), model_(job.model), query_(job.model.query), engine_(engine), planner_(planner) {
    result_.changes.resize(job.targets.size());
    if (model_.rules) result_.taken = EmptyLedger(*model_.definition);
  }

  StepResult operator()(const Skip& /*skip*/) { return Finish(); }

  StepResult operator()(const Rebuild& /*rebuild*/) {
    rebuilding_ = true;
    Scans all;
    for (const auto& [name, input] : model_.inputs) all[name] = RowsInForce(input);
    Store({query_.sql, Over(all)}, StoredRows::kReplaced, RowsGiven(all));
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
    const Scans inserted = Changed(append.drivers, {&ChangeSet::inserted});
    if (std::ranges::any_of(inserted,
                            [](const auto& each) { return !each.second.tasks.empty(); })) {
      Store({query_.sql, Over(inserted)}, StoredRows::kStay, RowsGiven(inserted));
    }
    if (!model_.definition->from) result_.work = "append the new rows";
    return Finish();
  }

  StepResult operator()(const MergeGroups& merge) {
    const ChangeAnalysis& analysis = merge.analysis;
    const std::string fresh = engine_.Stage(
        AsStored({query_.sql, Over(Changed(analysis.drivers, {&ChangeSet::inserted}))}));
    const int64_t groups = Count(fresh);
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
    Write(0, Select(items, Named(both, "parts")) +
                 (group_by.empty() ? "" : "\nGROUP BY " + Join(group_by, ", ")));
    return Finish();
  }

  StepResult operator()(const RecomputeKeys& recompute) {
    const ChangeAnalysis& analysis = recompute.analysis;
    const Scans files = Changed(analysis.drivers, {&ChangeSet::inserted, &ChangeSet::deleted});
    const std::optional<std::string> keys_sql = TouchedKeysSql(analysis);
    if (!keys_sql) return {.instead = Rebuild{"its groups cannot be computed apart"}};
    const std::string touched = engine_.Stage({*keys_sql, Over(files)});
    const int64_t count = Count(touched);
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
      const Query fresh = AsStored({rows, Over(reached)});
      Write(0, {AllColumns(Named(staying, "staying")) + "\nUNION ALL\n" + fresh.sql, fresh.inputs});
      return Finish();
    }
    const Ledger gone = CountFates({model_, {rows, Over(AsBefore(reached))}}, engine_, planner_);
    if (RemoveKeys(0, keys, touched) != gone.kept ||
        RemoveKeys(1, keys, touched) != gone.quarantined) {
      return {.instead = Rebuild{"its stored rows are not what its rules gave before"}};
    }
    result_.moved = Ledger() - gone;
    Store({rows, Over(reached)}, StoredRows::kStay, std::nullopt);
    return Finish();
  }

 private:
  // Quarantines the unreadable lines that the query was not given.
  StepResult Finish() {
    for (const auto& [name, input] : model_.inputs) {
      if (!model_.SetsAside(name) || !(rebuilding_ || job_.changes.contains(name))) continue;
      const Scan scan =
          rebuilding_
              ? RowsInForce(input, {.op = Predicate::Op::kNotNull,
                                    .field_id = input.table->schema().Find(kProblemColumn)->id})
              : job_.changes.at(name).inserted;
      if (scan.tasks.empty()) continue;
      const int64_t rows =
          Write(1, UnreadableRowsSql(*input.table, RelationOf(engine_, *input.table, scan),
                                     job_.targets.at(1)->schema()));
      if (rows == 0) continue;
      result_.taken = result_.taken +
                      Ledger{.rows_in = rows, .quarantined = rows, .rules = {{kUnreadable, rows}}};
    }
    return std::move(result_);
  }

  // Of each driver, the files in these parts of its change. One that has not changed has none.
  Scans Changed(const std::set<TableName>& drivers,
                const std::vector<Scan ChangeSet::*>& parts) const {
    Scans scans;
    for (const TableName& driver : drivers) {
      Scan& scan = scans[driver] =
          RowsInForce(model_.inputs.at(driver), {.op = Predicate::Op::kFalse});
      if (!job_.changes.contains(driver)) continue;
      for (const auto part : parts) Append(scan.tasks, (job_.changes.at(driver).*part).tasks);
    }
    return scans;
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

  // Every input: as these files of it, or else whole.
  Relations Over(const Scans& scans) {
    Relations relations;
    for (const auto& [name, input] : model_.inputs) {
      if (const auto scan = scans.find(name); scan != scans.end()) {
        relations[name] = RelationOf(engine_, input, scan->second);
        if (!model_.definition->from || name == model_.definition->from) {
          result_.bytes_read += BytesOf(scan->second);
        }
        continue;
      }
      if (!whole_.contains(name)) whole_[name] = RelationOf(engine_, input, RowsInForce(input));
      relations[name] = whole_[name];
    }
    return relations;
  }

  // How many rows the query gives, where its files' own counts tell.
  std::optional<int64_t> RowsGiven(const Scans& scans) const {
    if (!model_.definition->from) return std::nullopt;
    const Scan& scan = scans.at(*model_.definition->from);
    const bool whole = std::ranges::all_of(scan.tasks, [](const ScanTask& task) {
      return task.deletes.empty() && task.deleted_rows.empty();
    });
    return whole ? std::optional(RowsOf(scan)) : std::nullopt;
  }

  std::vector<std::string> KeyNames(const ChangeAnalysis& analysis) const {
    std::vector<std::string> names;
    names.reserve(analysis.keys.size());
    for (const size_t key : analysis.keys) names.push_back(query_.schema.fields.at(key).name);
    return names;
  }

  Query AsStored(const Query& rows) const {
    std::vector<std::string> items;
    items.reserve(query_.storable.size());
    for (size_t i = 0; i < query_.storable.size(); ++i) {
      items.push_back(As(query_.storable[i], query_.schema.fields[i].name));
    }
    return {Select(items, Named(rows.sql, "result")), rows.inputs};
  }

  std::string AllColumns(const std::string& from) const {
    return Select(Quoted(query_.schema.Names()), from);
  }

  int64_t Count(const std::string& from) {
    return engine_.Fetch("SELECT count(*) FROM " + from + " AS counted").Integer(0, 0);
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
    int64_t rows = -Write(target, Staying(target, keys, stored, touched));
    for (const DataFile& file : change.removed) rows += file.rows;
    return rows;
  }

  // Returns how many rows it wrote.
  int64_t Write(size_t target, const Query& rows) {
    int64_t written = 0;
    for (DataFile& file : engine_.Write(rows, WriteSpecOf(*job_.targets.at(target)))) {
      job_.written(file);
      written += file.rows;
      result_.changes[target].added.push_back(std::move(file));
    }
    return written;
  }

  // Takes the query's rows through the rules and the key, if there are any, into the targets.
  void Store(const Query& rows, StoredRows stored, std::optional<int64_t> count) {
    if (!model_.rules) Write(0, AsStored(rows));
    if (!model_.rules || count == 0) return;
    RoutedRows routed = ApplyRules({.model = model_, .rows = rows, .count = count},
                                   {job_.targets, stored, job_.written}, engine_, planner_);
    result_.taken = std::move(routed.ledger);
    result_.moved = result_.moved + routed.displaced;
    result_.held_deletes = routed.held_deletes;
    for (size_t i = 0; i < routed.changes.size(); ++i) {
      Append(result_.changes[i].added, routed.changes[i].added);
      Append(result_.changes[i].removed, routed.changes[i].removed);
    }
  }

  const StepJob& job_;
  const Model& model_;
  const ModelQuery& query_;
  Engine& engine_;
  duck::Planner& planner_;
  bool rebuilding_ = false;
  Relations whole_;
  StepResult result_;
};

}  // namespace

StepResult Execute(const Strategy& strategy, const StepJob& job, Engine& engine,
                   duck::Planner& planner) {
  Executor executor(job, engine, planner);
  try {
    return std::visit(executor, strategy);
  } catch (const Error& error) {
    // These two compute groups from some of their rows, and ln(sum(x)) may fail on only a part. If
    // the fault is real, the rebuild meets it too.
    const bool partial = std::holds_alternative<MergeGroups>(strategy) ||
                         std::holds_alternative<RecomputeKeys>(strategy);
    if (!partial || (error.kind() != ErrorKind::kData && error.kind() != ErrorKind::kSql)) throw;
    planner.session().instance().context().log.Debug(error.what());
    return {.instead = Rebuild{"its groups cannot be computed apart"}};
  }
}

}  // namespace cupel
