#include "transform/incremental/aggregate.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "sql/facts.h"
#include "sql/sql_tree.h"
#include "transform/incremental/change_analysis.h"

namespace cupel {
namespace {

// Files under this size are written again with each change, so that a small table stays one file.
constexpr int64_t kSmallFile = int64_t{256} << 10;

// Whether a column that an input gains may change the result without being named.
bool ReadsUnnamedColumns(const Json& tree) {
  bool found = false;
  duck::Walk(tree, [&](const Json& node) {
    found = found || IsClass(node, "STAR") || duck::TextOf(node, "ref_type") == "NATURAL";
  });
  return found;
}

class Aggregator {
 public:
  Aggregator(const BuildJob& job, Workbench& bench)
      : job_(job),
        name_(job.table.name),
        bench_(bench),
        engine_(bench.engine()),
        query_(BindQuery(job.table, job.now, bench)),
        definition_(DefinitionOf(job.table, query_.schema)) {}

  Built Run() {
    Built built;
    std::string obstacle = job_.before ? Prepare() : job_.reason;
    if (obstacle.empty()) {
      table_ = bench_.draft().Define(name_, definition_);
      try {
        built.step = {.action = StepAction::kUpdate, .reason = Update()};
      } catch (const Error& error) {
        // A part of the query, such as a lateral subquery, may not stand alone.
        if (error.kind() != ErrorKind::kSql) throw;
        bench_.log().Debug(error.what());
        obstacle = "its groups cannot be computed apart";
        for (const TableName& driver : analysis_.drivers) bench_.Bind(driver, false);
      }
    }
    if (!obstacle.empty()) {
      Rebuild();
      built.step = {.action = StepAction::kRebuild, .reason = std::move(obstacle)};
    }
    built.step.bytes_read = bytes_read_;
    NoteVolatility(built);
    return built;
  }

 private:
  // Learns what changed and how far that reaches. Returns why only a rebuild will do, if so.
  std::string Prepare() {
    ChangeQuestion question{.query = query_.tree,
                            .columns = query_.schema.Names(),
                            .changed = ChangedInputs(*job_.before, job_.now)};
    if (question.changed.empty()) return {};
    for (const auto& [name, input] : job_.now.inputs) {
      question.inputs[name] = {.fields = ColumnsOf(*bench_.Find(name))};
      std::string reason =
          ColumnsChanged(job_, name,
                         ReadsUnnamedColumns(query_.tree) ? question.inputs[name].Names()
                                                          : NamesMentioned(query_.tree));
      if (!reason.empty()) return reason;
    }
    analysis_ = AnalyseChange(question);
    if (!analysis_.obstacle.empty()) return analysis_.obstacle;
    if (analysis_.merge && StoresAMeasureAsText()) analysis_.merge.reset();
    for (const TableName& driver : analysis_.drivers) {
      std::optional<InputChange> change =
          ChangeSince(driver, job_.before->inputs.at(driver).content, bench_);
      if (!change) return "what changed in " + driver.ToString() + " is no longer known";
      removals_ = removals_ || !change->removed.tasks.empty();
      changes_.emplace(driver, *std::move(change));
    }
    if (!removals_ && (analysis_.row_wise || analysis_.merge)) return {};
    if (analysis_.row_wise && analysis_.shared.empty())
      return "rows were removed, and no column tells where they were";
    return analysis_.keys.empty() ? "a total or a window spans all its groups" : "";
  }

  // Such as an interval, whose text neither sums nor sorts as it does.
  bool StoresAMeasureAsText() const {
    for (size_t i = 0; i < query_.storable.size(); ++i) {
      const Field& field = query_.schema.fields[i];
      const bool number = field.type.id == TypeId::kDecimal || field.type.id == TypeId::kLong;
      if (!analysis_.merge->at(i).empty() && !number && query_.storable[i] != QuoteName(field.name))
        return true;
    }
    return false;
  }

  std::string Update() {
    if (changes_.empty()) return {};
    if (removals_ || !(analysis_.row_wise || analysis_.merge)) return Recompute();
    for (const auto& [driver, change] : changes_) Bind(driver, change.added);
    if (!analysis_.row_wise) return Merge();
    Commit(bench_, name_, {.added = engine_.Write(ResultSql(), WriteSpecOf(*table_))});
    return "append the new rows";
  }

  void Bind(const TableName& input, const Scan& scan) {
    bench_.Bind(input, bench_.Relation(*bench_.Find(input), scan));
    bytes_read_ += BytesOf(scan);
  }

  std::string ResultSql() const {
    std::vector<std::string> items;
    items.reserve(query_.storable.size());
    for (size_t i = 0; i < query_.storable.size(); ++i) {
      items.push_back(As(query_.storable[i], query_.schema.fields[i].name));
    }
    return Select(items, Named(query_.sql, "result"));
  }

  void Rebuild() {
    table_ = DefineAnew(bench_, name_, definition_);
    for (const auto& [name, input] : job_.now.inputs)
      bytes_read_ += BytesOf(bench_.Find(name)->PlanScan());
    Commit(bench_, name_,
           {.added = engine_.Write(ResultSql(), WriteSpecOf(*table_)), .remove_all = true});
  }

  int64_t Count(const std::string& relation) {
    return engine_.Fetch("SELECT count(*) FROM " + relation + " AS counted").Integer(0, 0);
  }

  // The stored files that may hold one of the keys in `relation`.
  Scan Reached(const std::string& relation) {
    std::vector<KeyColumn> key;
    key.reserve(analysis_.keys.size());
    for (const std::string& name : analysis_.keys) key.push_back({*table_->schema().Find(name)});
    Scan all = table_->PlanScan();
    const auto small = [&](const ScanTask& task) {
      return table_->spec().fields.empty() && task.file.bytes < kSmallFile;
    };
    if (std::ranges::all_of(all.tasks, small)) return all;
    const Scan matching =
        table_->PlanScan({.filter = KeyRangeFilter(engine_, "FROM " + relation + " AS keys", key)});
    std::set<std::string> reached;
    for (const ScanTask& task : matching.tasks) reached.insert(task.file.location);
    std::erase_if(all.tasks, [&](const ScanTask& task) {
      return !small(task) && !reached.contains(task.file.location);
    });
    return all;
  }

  void Replace(const Scan& stored, const std::string& sql) {
    Change change{.added = engine_.Write(sql, WriteSpecOf(*table_))};
    for (const ScanTask& task : stored.tasks) change.removed.push_back(task.file);
    bytes_read_ += BytesOf(stored);
    Commit(bench_, name_, std::move(change));
  }

  std::string AllColumns(const std::string& from) const {
    return Select(Quoted(query_.schema.Names()), from);
  }

  std::string Merge() {
    const std::string fresh = engine_.Stage(ResultSql());
    const int64_t groups = Count(fresh);
    if (groups == 0) return "the new rows reach no group";
    const Scan stored = Reached(fresh);
    std::vector<std::string> items;
    std::vector<std::string> key;
    for (size_t i = 0; i < query_.schema.fields.size(); ++i) {
      const Field& field = query_.schema.fields[i];
      const std::string& merger = analysis_.merge->at(i);
      const std::string column = QuoteName(field.name);
      if (merger.empty()) key.push_back(column);
      items.push_back(merger.empty() ? column
                                     : As(fmt::format("CAST({}({}) AS {})", merger, column,
                                                      duck::SqlType(field.type)),
                                          field.name));
    }
    const std::string both = AllColumns(engine_.Relation(stored, {}) + " AS stored") +
                             "\nUNION ALL\n" + AllColumns(fresh + " AS fresh");
    Replace(stored, Select(items, Named(both, "parts")) +
                        (key.empty() ? "" : "\nGROUP BY " + Join(key, ", ")));
    return "merge the new rows into " + Counted(groups, "group");
  }

  // Binds each driver to the rows that it gained and lost, and keeps their keys.
  std::string StageTouchedKeys() {
    for (auto& [driver, change] : changes_) {
      change.added.tasks.insert(change.added.tasks.end(), change.removed.tasks.begin(),
                                change.removed.tasks.end());
      Bind(driver, change.added);
    }
    std::vector<std::string> items;
    for (size_t i = 0; i < analysis_.keys.size(); ++i) {
      const Field& field = *query_.schema.Find(analysis_.keys[i]);
      items.push_back(
          As(fmt::format("CAST({} AS {})", QuoteName(KeyName(i)), duck::SqlType(field.type)),
             field.name));
    }
    items[0] = "DISTINCT " + items[0];
    return engine_.Stage(
        Select(items, Named(duck::PrintQuery(bench_.session(), analysis_.keys_query), "changed")));
  }

  std::string Recompute() {
    const std::string touched = StageTouchedKeys();
    const int64_t groups = Count(touched);
    if (groups == 0) return "the changed rows reach no group";
    // The groups that other files hold come out incomplete, and the join leaves them out.
    for (const auto& [driver, change] : changes_) {
      const std::string changed =
          fmt::format("FROM {}.{}", QuoteName(driver.schema), QuoteName(driver.name));
      Bind(driver, bench_.Find(driver)->PlanScan(
                       {.filter = KeyRangeFilter(engine_, changed, analysis_.shared)}));
    }
    const Scan stored = Reached(touched);
    const std::string on =
        fmt::format(" JOIN {} AS touched ON {}", touched, SameKey(analysis_.keys, "r", "touched"));
    Replace(stored, AllColumns(engine_.Relation(stored, {}) + " AS r\nANTI" + on) +
                        "\nUNION ALL\n" + AllColumns(Named(ResultSql(), "r") + "\nSEMI" + on));
    return "recompute " + Counted(groups, analysis_.row_wise ? "row" : "group");
  }

  void NoteVolatility(Built& built) const {
    const auto is_volatile = [&](const Json& tree) {
      return !VolatileCall(tree).empty() ||
             std::ranges::any_of(NamesMentioned(tree), [&](const auto& name) {
               return HasName(job_.volatile_inputs, name);
             });
    };
    for (const std::string& name : job_.volatile_inputs) {
      if (query_.schema.Find(name) != nullptr) built.volatile_columns.push_back(name);
    }
    Json rest = query_.tree;
    if (rest.value("select_list", Json::array()).size() == query_.schema.fields.size()) {
      for (size_t i = 0; i < query_.schema.fields.size(); ++i) {
        const std::string& name = query_.schema.fields[i].name;
        const Json& item = rest["select_list"][i];
        const bool follows = std::ranges::any_of(NamesMentioned(item), [&](const auto& read) {
          return HasName(built.volatile_columns, read);
        });
        if ((follows || is_volatile(item)) && !HasName(built.volatile_columns, name))
          built.volatile_columns.push_back(name);
      }
      rest.erase("select_list");
    }
    built.volatile_rows = is_volatile(rest);
  }

  const BuildJob& job_;
  const TableName& name_;
  Workbench& bench_;
  Engine& engine_;
  const BoundQuery query_;
  const TableDefinition definition_;
  TablePtr table_;
  ChangeAnalysis analysis_;
  std::map<TableName, InputChange> changes_;  // Of each driver.
  bool removals_ = false;
  int64_t bytes_read_ = 0;
};

}  // namespace

Built Aggregate(const BuildJob& job, Workbench& bench) { return Aggregator(job, bench).Run(); }

}  // namespace cupel
