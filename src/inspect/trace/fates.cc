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

using ItemId = std::pair<RowId, int64_t>;  // With the element's place, or kWhole.
constexpr int64_t kWhole = -1;

// Of the first three columns.
ItemId IdOf(const Rows& rows, size_t i) {
  return {{rows.Integer(i, 0), rows.Integer(i, 1)}, rows.Integer(i, 2)};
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

  std::map<RowId, std::vector<RowFate>> Find() {
    const TableState now = StateOf(table_, inputs_, {});
    const std::optional<TableState> built = StateOf(tables_.LastStep(table_.name));
    const Rows reached = Ids(*table_.from, "");
    for (size_t i = 0; i < reached.size() && !table_.explode; ++i) {
      fates_[IdOf(reached, i)] = {table_.name, "pending"};
    }
    if (!reached.empty() && (!built || built->definition == now.definition)) TryRules();
    if (built) MarkUnjudged(*built, now);
    ReadStored();
    std::map<RowId, std::vector<RowFate>> by_row;
    for (auto& [id, fate] : fates_) {
      if (id.second != kWhole) fate.item = id.second;
      if (fate.fate != "quarantined") fate.resolved_by.reset();
      by_row[id.first].push_back(std::move(fate));
    }
    return by_row;
  }

 private:
  // Select items for IdOf.
  std::string IdSql(const std::string& alias, bool exploded) const {
    return fmt::format(
        "{0}.{1}, {0}.{2}, {3}", alias, kLoadIdColumn, kRowColumn,
        exploded && table_.explode ? alias + "." + kItemColumn : std::to_string(kWhole));
  }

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
    const TablePtr table = tables_.Find(name);
    const bool exploded = name != table_.from && table->schema().Find(kItemColumn) != nullptr;
    return engine_.Fetch(fmt::format("SELECT {}{} FROM {} AS wanted", IdSql("wanted", exploded),
                                     more, Wanted({.table = table})));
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
    std::vector<std::string> items = {IdSql("judged", true), QuoteName(RowQuery::FateColumn())};
    Append(items, Quoted(query.masks));
    const Rows rows = engine_.Fetch(Select(items, judged + " AS judged"));
    for (size_t i = 0; i < rows.size(); ++i) {
      RowFate& fate = fates_[IdOf(rows, i)] = {table_.name, "pending"};
      std::vector<int64_t> masks;
      while (masks.size() < query.masks.size()) masks.push_back(rows.Integer(i, 4 + masks.size()));
      for (const Condition* condition : ConditionsMet(query, masks))
        fate.rules.push_back(condition->name);
      if (rows.Integer(i, 3) == RowQuery::kDropped) fate.fate = "dropped";
      // No row may stand in its place, if its key has since left the snapshots.
      if (rows.Integer(i, 3) == RowQuery::kKept && table_.unique && table_.unique->deletes_absent) {
        fate.fate = "duplicate";
      }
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
    const auto pairs = [&](const std::string& winners, const std::string& where) {
      return engine_.Fetch(
          fmt::format("SELECT {}, w.{}, w.{} FROM {} AS r JOIN ({}) AS w ON {} WHERE r.{} {}",
                      IdSql("r", true), kLoadIdColumn, kRowColumn, judged, winners,
                      SameKey(query.key, "r", "w"), QuoteName(RowQuery::FateColumn()), where));
    };
    const auto origin = [](const Rows& rows, size_t i) {
      return RowOrigin{.load = rows.Integer(i, 3), .row = rows.Integer(i, 4)};
    };
    const Rows beaten =
        pairs(Join(stored, " UNION ALL BY NAME "),
              fmt::format("IN ({}, {}){}", +RowQuery::kKept, +RowQuery::kDeleted, order));
    for (size_t i = 0; i < beaten.size(); ++i) {
      RowFate& fate = fates_[IdOf(beaten, i)];
      fate.fate = "duplicate";
      fate.beaten_by = origin(beaten, i);
    }
    const Rows mended = pairs(
        stored.front(),
        fmt::format("= {0} AND (w.{1}, w.{2}) > (r.{1}, r.{2}) ORDER BY w.{1} DESC, w.{2} DESC",
                    +RowQuery::kQuarantined, kLoadIdColumn, kRowColumn));
    for (size_t i = 0; i < mended.size(); ++i)
      fates_[IdOf(mended, i)].resolved_by = origin(mended, i);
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
      if (input->second.superseded.contains(id.first.first)) fate = {table_.name, "superseded"};
      if (later.contains(id.first.first)) fate = {table_.name, "pending"};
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
        for (std::string& reason : Split(rows.Text(i, 3), '|')) {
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
  std::map<ItemId, RowFate> fates_;
};

}  // namespace

bool HasRowIds(const Table& table) {
  const Schema schema{.fields = ColumnsOf(table)};
  return std::ranges::all_of(std::array{kLoadIdColumn, kRowColumn}, [&](const char* name) {
    const Field* field = schema.Find(name);
    return field != nullptr && field->type.id == TypeId::kLong;
  });
}

std::map<RowId, std::vector<RowFate>> FatesOf(const TableNode& node, const std::vector<RowId>& rows,
                                              DraftTables& tables, Engines& engines,
                                              Catalog& catalog) {
  if (rows.empty()) return {};
  return FateFinder(node, rows, tables, engines, catalog).Find();
}

std::vector<bool> AreResolved(const DerivedTable& table, const Rows& quarantined,
                              Lakehouse& lakehouse) {
  std::vector<bool> resolved(quarantined.size());
  const auto value = [&](size_t row, const char* name) -> std::optional<int64_t> {
    const auto column = std::ranges::find(quarantined.columns, name, &Rows::Column::name);
    if (column == quarantined.columns.end()) return std::nullopt;
    return quarantined.Integer(row, column - quarantined.columns.begin());
  };
  DraftTables tables(lakehouse);
  const TablePtr stored = tables.Find(table.name);
  if (!table.unique || !table.from || quarantined.empty() || !stored || !HasRowIds(*stored))
    return resolved;
  std::vector<RowId> ids;
  while (ids.size() < quarantined.size()) {
    ids.emplace_back(value(ids.size(), kLoadIdColumn).value_or(0),
                     value(ids.size(), kRowColumn).value_or(0));
  }
  Engines engines(lakehouse);
  const Graph graph = OrderTables(tables, engines, {table.name.ToString()});
  auto fates = FatesOf(graph.derived.back(), ids, tables, engines, lakehouse.catalog());
  for (size_t row = 0; row < ids.size(); ++row) {
    resolved[row] = std::ranges::any_of(fates[ids[row]], [&](const RowFate& fate) {
      return fate.resolved_by && (!fate.item || fate.item == value(row, kItemColumn));
    });
  }
  return resolved;
}

}  // namespace cupel
