#include "inspect/trace/behind.h"

#include <fmt/format.h>

#include "base/json.h"
#include "catalog/load_search.h"
#include "engine/duckdb/types.h"
#include "inspect/trace/fates.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "table/row_view.h"
#include "transform/incremental/change_analysis.h"
#include "transform/references.h"

namespace cupel {
namespace {

constexpr const char* kSourceRow = "cupel:row";

struct Matches {
  std::string sql;  // The input's rows behind each traced row, that row's number first.
  bool exact = false;
};

// Empty when the query cannot be followed back to the input.
std::optional<Matches> Follow(const Model& model, const TableName& input, const std::string& traced,
                              duck::Planner& planner) {
  ChangeAnalysis analysis = AnalyseChange(model.query.plan, {input}, Purpose::kTrace);
  if (!analysis.rows || analysis.drivers.size() != 1) return std::nullopt;
  analysis.rows->source_row = kSourceRow;
  const auto rows = PrintRows(planner.session(), model.query.plan, *analysis.rows);
  if (!rows) return std::nullopt;
  std::vector<std::string> tests = {"source." + QuoteName(kSourceRow) + " IS NOT NULL"};
  bool exact = rows->exact;
  for (size_t i = 0; i < analysis.keys.size(); ++i) {
    const Field& field = model.query.schema.fields.at(analysis.keys[i]);
    if (model.rules && !HasName(model.rules->unchanged, field.name)) {
      exact = false;
      continue;
    }
    tests.push_back(fmt::format("CAST(source.{} AS {}) IS NOT DISTINCT FROM traced.{}",
                                QuoteName(KeyName(i)), duck::SqlType(field.type),
                                QuoteName(field.name)));
  }
  // A join may give one row many times. Rows with no ids may also be alike.
  const std::string pairs = fmt::format(
      "SELECT {}traced.{}, source.{} FROM {} JOIN {} AS traced ON {}",
      HasRowIds(*model.inputs.at(input).table) ? "DISTINCT " : "", QuoteName(kTracedColumn),
      QuoteName(kSourceRow), Named(rows->sql, "source"), traced, Join(tests, " AND "));
  return Matches{Select({QuoteName(kTracedColumn), "unnest(" + QuoteName(kSourceRow) + ")"},
                        Named(pairs, "pairs")),
                 exact};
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
  const Field* load = input.schema().Find(kLoadIdColumn);
  const bool has_loads = load != nullptr && load->type.id == TypeId::kLong;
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

}  // namespace

void FindRowsBehind(const TableNode& node, const std::string& traced, const TraceRequest& request,
                    DraftTables& tables, Engines& engines, Catalog& catalog,
                    std::vector<TracedRow>& rows) {
  const Inputs inputs = tables.InputsFor(node.inputs);
  const Model model = BindModel(*node.table, inputs, {.method = Method::kProof}, engines.planner());
  const Relations relations = RelationsOf(engines.engine(), model.inputs);
  // The input that the query begins with comes first.
  std::vector<TableName> order;
  for (const TableName& input : ReferencesOf(*node.table, engines.planner().session()).tables) {
    if (std::ranges::count(order, input) == 0) order.push_back(input);
  }
  for (const TableName& input : order) {
    if (request.may_read && !request.may_read(StoredName(input))) continue;
    const Matches matches = Follow(model, input, traced, engines.planner())
                                .value_or(Matches{fmt::format(
                                    "SELECT traced.{}, source.* FROM {} AS source, {} AS traced",
                                    QuoteName(kTracedColumn), relations.at(input), traced)});
    std::vector<RowsBehind> behind(rows.size(),
                                   {.table = StoredName(input), .exact = matches.exact});
    Gather({matches.sql, relations}, *inputs.at(input).table, request.limit, engines.engine(),
           catalog, behind);
    for (size_t i = 0; i < rows.size(); ++i) rows[i].behind.push_back(std::move(behind[i]));
  }
}

}  // namespace cupel
