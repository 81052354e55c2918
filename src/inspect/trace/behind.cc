#include "inspect/trace/behind.h"

#include <fmt/format.h>

#include "catalog/load_search.h"
#include "engine/duckdb/types.h"
#include "ingest/ingest.h"
#include "sql/compose.h"
#include "sql/sql_tree.h"
#include "transform/incremental/change_analysis.h"
#include "transform/step.h"

namespace cupel {
namespace {

// A limit picks among the result's rows, and changes none.
Json WithoutLimits(const Json& modifiers) {
  Json rest = Json::array();
  for (const Json& modifier : modifiers) {
    if (!duck::TextOf(modifier, "type").starts_with("LIMIT")) rest.push_back(modifier);
  }
  return rest;
}

// A query for the input's rows behind each traced row, that row's number first.
std::string MatchesSql(const ChangeAnalysis& locality, const Schema& result,
                       const std::string& traced, Workbench& bench) {
  std::vector<std::string> matches = {"true"};
  for (size_t i = 0; i < locality.keys.size(); ++i) {
    const Field& field = *result.Find(locality.keys[i]);
    matches.push_back(fmt::format("CAST(source.{} AS {}) IS NOT DISTINCT FROM traced.{}",
                                  QuoteName(KeyName(i)), duck::SqlType(field.type),
                                  QuoteName(field.name)));
  }
  return fmt::format("SELECT traced.{}, unnest(source.{}) FROM {} JOIN {} AS traced ON {}",
                     QuoteName(kTracedColumn), QuoteName(kDrivingRowColumn),
                     Named(duck::PrintQuery(bench.session(), locality.keys_query), "source"),
                     traced, Join(matches, " AND "));
}

// By the text of each load's id, which is the second column of `counts`.
std::map<std::string, std::string> SourcesOf(const Rows& counts, Catalog& catalog) {
  std::set<LoadId> ids;
  for (size_t i = 0; i < counts.size(); ++i)
    ids.insert(ParseInteger(counts.Text(i, 1)).value_or(0));
  std::map<std::string, std::string> sources;
  for (const Load& load : FindLoads(catalog, ids)) sources[std::to_string(load.id)] = load.source;
  return sources;
}

// Counts the matches, and takes samples, for each of `behind`.
void Gather(const std::string& matches, const Table& input, int64_t limit, Workbench& bench,
            std::vector<RowsBehind>& behind) {
  const std::string number = QuoteName(kTracedColumn);
  const bool has_loads = input.schema().Find(kLoadIdColumn) != nullptr;
  const Rows counts = bench.engine().Fetch(
      fmt::format("SELECT {}, {}, count(*) FROM {} GROUP BY ALL ORDER BY ALL", number,
                  has_loads ? kLoadIdColumn : "NULL", Named(matches, "matches")));
  const std::map<std::string, std::string> sources = SourcesOf(counts, bench.lakehouse().catalog());
  for (size_t i = 0; i < counts.size(); ++i) {
    RowsBehind& entry = behind.at(static_cast<size_t>(counts.Integer(i, 0)));
    entry.rows += counts.Integer(i, 2);
    const auto source = sources.find(counts.Text(i, 1));
    if (source != sources.end()) entry.files.emplace_back(source->second, counts.Integer(i, 2));
  }
  const bool has_ids = has_loads && Schema{.fields = ColumnsOf(input)}.Find(kRowColumn) != nullptr;
  const std::string order =
      has_ids ? fmt::format("ORDER BY {}, {}", kLoadIdColumn, kRowColumn) : "";
  Json samples = RowsAsJson(bench.engine().Fetch(
      fmt::format("FROM {} QUALIFY row_number() OVER (PARTITION BY {} {}) <= {} {}",
                  Named(matches, "matches"), number, order, limit, order)));
  for (Json& sample : samples) {
    RowsBehind& entry = behind.at(sample.at(kTracedColumn).get<size_t>());
    sample.erase(kTracedColumn);
    entry.sample.push_back(std::move(sample));
  }
}

}  // namespace

void FindRowsBehind(const TableNode& node, const std::string& traced, const TraceRequest& request,
                    Workbench& bench, std::vector<TracedRow>& rows) {
  const BoundQuery query = BindQuery(*node.table, StateNow(*node.table, node.inputs, bench), bench);
  ChangeQuestion question{
      .query = query.tree, .columns = query.schema.Names(), .with_driving_row = true};
  for (const TableName& input : node.inputs)
    question.inputs[input] = {.fields = ColumnsOf(*bench.Find(input))};
  question.query["modifiers"] = WithoutLimits(question.query["modifiers"]);

  std::map<TableName, ChangeAnalysis> followed;
  for (const TableName& input : node.inputs) {
    question.changed = {input};
    ChangeAnalysis locality = AnalyseChange(question);
    if (locality.obstacle.empty()) followed.emplace(input, std::move(locality));
  }
  for (const TableName& input : node.inputs) {
    // Beside an input that can be followed, the others are lookups.
    if (!followed.empty() && !followed.contains(input)) continue;
    if (request.may_read && !request.may_read(input)) continue;
    const bool exact = followed.contains(input);
    std::vector<RowsBehind> behind(rows.size(), {.table = input, .exact = exact});
    const std::string matches =
        exact ? MatchesSql(followed.at(input), query.schema, traced, bench)
              : fmt::format("SELECT traced.{}, source.* FROM {}.{} AS source, {} AS traced",
                            QuoteName(kTracedColumn), QuoteName(input.schema),
                            QuoteName(input.name), traced);
    Gather(matches, *bench.Find(input), request.limit, bench, behind);
    for (size_t i = 0; i < rows.size(); ++i) rows[i].behind.push_back(std::move(behind[i]));
  }
}

}  // namespace cupel
