#include "inspect/trace/fates.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "ingest/ingest.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/keys/key_range_filter.h"
#include "transform/rules/row_query.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

RowId IdOf(const Rows& rows, size_t i, size_t column = 0) {
  return {rows.Integer(i, column), rows.Integer(i, column + 1)};
}

class FateFinder {
 public:
  FateFinder(const TableNode& node, const std::vector<RowId>& rows, DraftTables& tables,
             Engines& engines, Catalog& catalog)
      : table_(*node.table),
        inputs_(tables.InputsFor(node.inputs)),
        rows_(rows),
        tables_(tables),
        engines_(engines),
        engine_(engines.engine()),
        catalog_(catalog) {}

  std::map<RowId, RowFate> Find() {
    const TableState now = StateOf(table_, inputs_, {});
    const std::optional<TableState> built = StateOf(tables_.LastStep(table_.name));
    const Rows reached = Ids(*table_.from, "");
    for (size_t i = 0; i < reached.size(); ++i) fates_[IdOf(reached, i)] = {table_.name, "pending"};
    if (!reached.empty() && (!built || built->definition == now.definition)) TryRules();
    if (built) MarkUnjudged(*built, now);
    ReadStored();
    return std::move(fates_);
  }

 private:
  // A table's rows that are among the wanted, as a relation.
  std::string Wanted(const TableInput& input) {
    const TablePtr& table = input.table;
    Predicate loads{.op = Predicate::Op::kIn, .field_id = table->schema().Find(kLoadIdColumn)->id};
    std::map<LoadId, std::vector<std::string>> places;
    for (const auto& [load, row] : rows_) places[load].push_back(std::to_string(row));
    std::vector<std::string> tests;
    for (const auto& [load, rows] : places) {
      loads.values.emplace_back(load);
      tests.push_back(
          fmt::format("{} = {} AND {} IN ({})", kLoadIdColumn, load, kRowColumn, Join(rows, ", ")));
    }
    return fmt::format("(FROM {} AS t WHERE {})",
                       RelationOf(engine_, input, table->PlanScan({.filter = loads})),
                       Join(tests, " OR "));
  }

  Rows Ids(const TableName& name, const std::string& more) {
    return engine_.Fetch(fmt::format("SELECT {}, {}{} FROM {} AS wanted", kLoadIdColumn, kRowColumn,
                                     more, Wanted({.table = tables_.Find(name)})));
  }

  void TryRules() {
    const Model model = BindModel(table_, inputs_, engines_.options(), engines_.planner());
    const RowQuery query = GuardedRules(model, engines_.planner());
    // Staged first, so that no rule is tried on a row that is not wanted.
    const std::string wanted =
        engine_.Stage("FROM " + Wanted(model.inputs.at(*table_.from)) + " AS wanted");
    Inputs looked_up = model.inputs;
    std::erase_if(looked_up,
                  [&](const auto& input) { return !model.row_inputs.contains(input.first); });
    const std::string judged = engine_.Stage({query.Over(wanted), RelationsOf(engine_, looked_up)});
    std::vector<std::string> columns = {kLoadIdColumn, kRowColumn, RowQuery::FateColumn()};
    Append(columns, query.masks);
    const Rows rows = engine_.Fetch(Select(Quoted(columns), judged + " AS judged"));
    for (size_t i = 0; i < rows.size(); ++i) {
      RowFate& fate = fates_[IdOf(rows, i)];
      std::vector<int64_t> masks;
      for (size_t column = 3; column < columns.size(); ++column)
        masks.push_back(rows.Integer(i, column));
      for (const Condition* condition : ConditionsMet(query, masks))
        fate.rules.push_back(condition->name);
      if (rows.Integer(i, 2) == RowQuery::kDropped) fate.fate = "dropped";
    }
    if (table_.unique) FindWinners(query, judged);
  }

  // For a row that passed the rules, the stored row with its key; in a history, that of its time.
  void FindWinners(const RowQuery& query, const std::string& judged) {
    const std::string keys = Select(Quoted(query.key), judged + " AS judged");
    std::vector<std::string> stored;
    for (const TableName& name : TablesOf(table_)) {
      if (name == QuarantineOf(table_.name)) continue;
      const TablePtr table = tables_.Find(name);
      std::vector<KeyColumn> key;
      for (const std::string& column : query.key) {
        const Field* field = table->schema().Find(column);
        if (field != nullptr && SameType(field->type, query.kept.Find(column)->type))
          key.push_back({*field});
      }
      const Scan scan = table->PlanScan({.filter = KeyRangeFilter(engine_, keys, key)});
      stored.push_back("FROM " + RelationOf(engine_, *table, scan) + " AS stored");
    }
    const std::string order =
        !table_.unique->history
            ? ""
            : fmt::format(" ORDER BY w.{0} IS NOT DISTINCT FROM r.{0}, w.{0} < r.{0}, w.{0}",
                          kValidFromColumn);
    const Rows pairs = engine_.Fetch(
        fmt::format("SELECT r.{0}, r.{1}, w.{0}, w.{1} FROM {2} AS r JOIN ({3}) AS w ON {4} WHERE "
                    "r.{5} IN ({6}, {7}){8}",
                    kLoadIdColumn, kRowColumn, judged, Join(stored, " UNION ALL BY NAME "),
                    SameKey(query.key, "r", "w"), QuoteName(RowQuery::FateColumn()),
                    +RowQuery::kKept, +RowQuery::kDeleted, order));
    for (size_t i = 0; i < pairs.size(); ++i) {
      RowFate& fate = fates_[IdOf(pairs, i)];
      fate.fate = "duplicate";
      fate.beaten_by = RowOrigin{.load = pairs.Integer(i, 2), .row = pairs.Integer(i, 3)};
    }
  }

  // Superseded rows, and those of loads that came after the table's last step.
  void MarkUnjudged(const TableState& built, const TableState& now) {
    const auto input = built.inputs.find(*table_.from);
    if (input == built.inputs.end()) return;
    std::set<LoadId> later;
    if (input->second.content != now.inputs.at(*table_.from).content) {
      const RunId last = catalog_.StepsOf(table_.name, 1).begin()->first;
      for (const Load& load : tables_.Loads(*table_.from)) {
        if (load.run > last) later.insert(load.id);
      }
    }
    for (auto& [id, fate] : fates_) {
      if (input->second.superseded.contains(id.first)) fate = {table_.name, "superseded"};
      if (later.contains(id.first)) fate = {table_.name, "pending"};
    }
  }

  void ReadStored() {
    for (const TableName& name : TablesOf(table_)) {
      if (!tables_.Find(name)) continue;
      const bool quarantine = name == QuarantineOf(table_.name);
      const Rows rows =
          Ids(name, quarantine ? fmt::format(", array_to_string({}, '|')", kReasonsColumn) : "");
      for (size_t i = 0; i < rows.size(); ++i) {
        RowFate& fate = fates_[IdOf(rows, i)];
        fate.table = table_.name;
        fate.fate = quarantine ? "quarantined" : name == table_.name ? "kept" : "dropped";
        fate.beaten_by.reset();
        if (!quarantine) continue;
        for (std::string& reason : Split(rows.Text(i, 2), '|')) {
          if (!HasName(fate.rules, reason)) fate.rules.push_back(std::move(reason));
        }
      }
    }
  }

  const DerivedTable& table_;
  const Inputs inputs_;
  const std::vector<RowId>& rows_;
  DraftTables& tables_;
  Engines& engines_;
  Engine& engine_;
  Catalog& catalog_;
  std::map<RowId, RowFate> fates_;
};

}  // namespace

bool HasRowIds(const Table& table) {
  const Schema schema{.fields = ColumnsOf(table)};
  return std::ranges::all_of(std::array{kLoadIdColumn, kRowColumn}, [&](const char* name) {
    const Field* field = schema.Find(name);
    return field != nullptr && field->type.id == TypeId::kLong;
  });
}

std::map<RowId, RowFate> FatesOf(const TableNode& node, const std::vector<RowId>& rows,
                                 DraftTables& tables, Engines& engines, Catalog& catalog) {
  if (rows.empty()) return {};
  return FateFinder(node, rows, tables, engines, catalog).Find();
}

}  // namespace cupel
