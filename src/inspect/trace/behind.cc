#include "inspect/trace/behind.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "catalog/load_search.h"
#include "engine/duckdb/types.h"
#include "inspect/trace/fates.h"
#include "inspect/trace/files_read.h"
#include "inspect/trace/key_bounds.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "table/row_view.h"
#include "transform/incremental/change_analysis.h"
#include "transform/references.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

constexpr const char* kSourceRow = "cupel:row";

struct Matches {
  Query rows;  // The input's rows behind each traced row, that row's number first.
  bool exact = false;
};

// Each traced row's number and keys, once.
std::string StageKeys(const Query& traced, const std::vector<TracedKey>& keys, Engine& engine) {
  std::vector<std::string> items = {"DISTINCT " + QuoteName(kTracedColumn)};
  for (const TracedKey& key : keys) {
    items.push_back(
        As(fmt::format("CAST({} AS {})", QuoteName(key.field.name), duck::SqlType(key.field.type)),
           key.field.name));
  }
  return engine.Stage({Select(items, Named(traced.sql, "traced")), traced.inputs});
}

// Where no rows meet anywhere, a row is also told by what it has from the other inputs.
void AddOtherColumns(const Model& model, ChangeAnalysis& analysis) {
  const bound::Plan& plan = model.query.plan;
  const auto meets = [](const bound::Rel& rel) {
    return rel.As<bound::Aggregate>() != nullptr || rel.As<bound::Window>() != nullptr ||
           rel.As<bound::Distinct>() != nullptr || rel.As<bound::Limit>() != nullptr;
  };
  if (analysis.rows->rel != plan.root || std::ranges::any_of(plan.rels, meets) ||
      !model.query.volatile_call.empty()) {
    return;
  }
  for (size_t place = 0; place < plan[plan.root].columns.size(); ++place) {
    const bound::ColumnId column = plan[plan.root].columns[place];
    const bound::Type& type = plan.TypeOf(column);
    const std::string& name = model.query.schema.fields.at(place).name;
    if (std::ranges::count(analysis.keys, place) > 0 || !EqualMeansSame(type) || type.nested() ||
        model.query.own_types.contains(name) ||
        (model.rules && !HasName(model.rules->unchanged, name))) {
      continue;
    }
    analysis.rows->items.emplace_back(
        KeyName(analysis.keys.size()),
        bound::Expr{.kind = bound::Expr::Kind::kColumn, .type = type, .column = column});
    analysis.keys.push_back(place);
  }
}

// Empty when the query cannot be followed back to the input.
std::optional<Matches> Follow(const Model& model, const TableName& input, const Query& traced,
                              Engines& engines) {
  ChangeAnalysis analysis = AnalyseChange(model.query.plan, {input}, Purpose::kTrace);
  if (!analysis.rows || analysis.drivers.size() != 1) return std::nullopt;
  AddOtherColumns(model, analysis);
  analysis.rows->source_row = kSourceRow;
  duck::Session& session = engines.planner().session();
  const auto rows = PrintRows(session, model.query.plan, *analysis.rows);
  if (!rows) return std::nullopt;
  std::vector<std::string> tests = {"source." + QuoteName(kSourceRow) + " IS NOT NULL"};
  std::vector<TracedKey> keys;
  for (size_t i = 0; i < analysis.keys.size(); ++i) {
    const Field& field = model.query.schema.fields.at(analysis.keys[i]);
    if (model.rules && !HasName(model.rules->unchanged, field.name)) continue;
    const bool integer = field.type.id == TypeId::kInt || field.type.id == TypeId::kLong;
    keys.push_back({field, i, integer || !model.query.own_types.contains(field.name)});
    tests.push_back(fmt::format("CAST(source.{} AS {}) IS NOT DISTINCT FROM traced.{}",
                                QuoteName(KeyName(i)), duck::SqlType(field.type),
                                QuoteName(field.name)));
  }
  const std::string wanted = StageKeys(traced, keys, engines.engine());
  const std::string bounds = KeyBoundsSql(wanted, keys, *analysis.rows, engines.engine());
  const auto bounded = PrintRows(session, model.query.plan, *analysis.rows);
  const Relations relations = RelationsFor(
      bounded ? "FROM " + Named(bounded->sql, "source") + " WHERE " + bounds : rows->sql,
      model.inputs, engines);
  // A join may give one row many times. Rows with no ids may also be alike.
  const std::string pairs = fmt::format(
      "SELECT {}traced.{}, source.{} FROM {} JOIN {} AS traced ON {}",
      HasRowIds(*model.inputs.at(input).table) ? "DISTINCT " : "", QuoteName(kTracedColumn),
      QuoteName(kSourceRow), Named(rows->sql, "source"), wanted, Join(tests, " AND "));
  return Matches{{Select({QuoteName(kTracedColumn), "unnest(" + QuoteName(kSourceRow) + ")"},
                         Named(pairs, "pairs")),
                  relations},
                 rows->exact && keys.size() == analysis.keys.size()};
}

Matches AllRows(const TableInput& input, const Query& traced, Engine& engine) {
  return {{fmt::format("SELECT traced.{}, source.* FROM {} AS source, {} AS traced",
                       QuoteName(kTracedColumn), RelationOf(engine, input, RowsInForce(input)),
                       StageKeys(traced, {}, engine))}};
}

bool TellsLoads(const Table& table) {
  const Field* load = table.schema().Find(kLoadIdColumn);
  return load != nullptr && load->type.id == TypeId::kLong;
}

// By the id of each load, which is the second column of `counts`.
std::map<LoadId, std::string> SourcesOf(const Rows& counts, Catalog& catalog) {
  std::set<LoadId> ids;
  for (size_t i = 0; i < counts.size(); ++i) ids.insert(counts.Integer(i, 1));
  std::map<LoadId, std::string> sources;
  for (const Load& load : FindLoads(catalog, ids)) sources[load.id] = load.source;
  return sources;
}

// Counts the matches, and takes samples, for each of `behind`.
void Gather(const Query& matches, const Table& input, int64_t limit, Engine& engine,
            Catalog& catalog, std::vector<RowsBehind>& behind) {
  const std::string number = QuoteName(kTracedColumn);
  const bool has_loads = TellsLoads(input);
  const Rows counts =
      engine.Fetch({fmt::format("SELECT {}, {}, count(*) FROM {} GROUP BY ALL ORDER BY ALL", number,
                                has_loads ? kLoadIdColumn : "NULL", Named(matches.sql, "matches")),
                    matches.inputs});
  const std::map<LoadId, std::string> sources = SourcesOf(counts, catalog);
  for (size_t i = 0; i < counts.size(); ++i) {
    RowsBehind& entry = behind.at(static_cast<size_t>(counts.Integer(i, 0)));
    entry.rows += counts.Integer(i, 2);
    const auto source = sources.find(counts.Integer(i, 1));
    if (source != sources.end()) entry.files.emplace_back(source->second, counts.Integer(i, 2));
  }
  if (limit == 0) return;
  const bool has_ids = has_loads && Schema{.fields = ColumnsOf(input)}.Find(kRowColumn) != nullptr;
  const std::string order =
      has_ids ? fmt::format("ORDER BY {}, {}", kLoadIdColumn, kRowColumn) : "";
  Json samples = RowsAsJson(
      engine.Fetch({fmt::format("FROM {} QUALIFY row_number() OVER (PARTITION BY {} {}) <= {} {}",
                                Named(matches.sql, "matches"), number, order, limit, order),
                    matches.inputs}));
  for (Json& sample : samples) {
    RowsBehind& entry = behind.at(sample.at(kTracedColumn).get<size_t>());
    sample.erase(kTracedColumn);
    entry.sample.push_back(std::move(sample));
  }
}

class Follower {
 public:
  Follower(const TraceScope& scope, size_t rows) : scope_(scope), rows_(rows) {}

  // For each traced row, what is behind it in each input.
  std::vector<std::vector<RowsBehind>> Behind(const TableNode& node, const Query& traced,
                                              int64_t samples) const {
    Engines& engines = scope_.engines;
    const Model model = BindModel(*node.table, scope_.tables.InputsFor(node.inputs),
                                  {.method = Method::kProof}, engines.planner());
    std::vector<std::pair<TableName, Matches>> inputs;
    // The input that the query begins with comes first.
    for (const TableName& input : ReferencesOf(*node.table, engines.planner().session()).tables) {
      const auto known = [&](const auto& each) { return each.first == input; };
      const auto& may_read = scope_.request.may_read;
      if (std::ranges::any_of(inputs, known) || (may_read && !may_read(StoredName(input))))
        continue;
      std::optional<Matches> matches = Follow(model, input, traced, engines);
      inputs.emplace_back(input, matches
                                     ? *std::move(matches)
                                     : AllRows(model.inputs.at(input), traced, engines.engine()));
    }
    std::vector<std::vector<RowsBehind>> all(rows_);
    for (const auto& [input, matches] : inputs) {
      const Table& table = *model.inputs.at(input).table;
      std::vector<RowsBehind> behind(rows_, {.table = StoredName(input), .exact = matches.exact});
      Gather(matches.rows, table, samples, engines.engine(), scope_.catalog, behind);
      if (const TableNode* next = matches.exact ? QueryBehind(table) : nullptr) {
        std::vector<std::vector<RowsBehind>> further = Behind(*next, matches.rows, 0);
        for (size_t i = 0; i < rows_; ++i) {
          if (behind[i].rows > 0) behind[i].behind = std::move(further[i]);
        }
      }
      for (size_t i = 0; i < rows_; ++i) all[i].push_back(std::move(behind[i]));
    }
    return all;
  }

 private:
  // The model to go on with, for a table whose rows do not tell their loads. Null if there is none,
  // or the table was built from another definition.
  const TableNode* QueryBehind(const Table& table) const {
    const auto node = std::ranges::find_if(scope_.nodes, [&](const TableNode& each) {
      return each.table->name == table.name() && each.table->sql;
    });
    if (TellsLoads(table) || node == scope_.nodes.end()) return nullptr;
    const std::optional<TableState> built = StateOf(scope_.tables.LastStep(table.name()));
    return built && built->definition == DefinitionHash(*node->table) ? &*node : nullptr;
  }

  const TraceScope& scope_;
  size_t rows_;
};

}  // namespace

void FindRowsBehind(const TableNode& node, const std::string& traced, const TraceScope& scope,
                    std::vector<TracedRow>& rows) {
  std::vector<std::vector<RowsBehind>> behind =
      Follower(scope, rows.size())
          .Behind(node, "FROM " + traced + " AS traced", scope.request.limit);
  for (size_t i = 0; i < rows.size(); ++i) rows[i].behind = std::move(behind[i]);
}

}  // namespace cupel
