#include "transform/rules/assign_fate.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "engine/duckdb/types.h"
#include "ingest/ingest.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/side_tables.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

using Outcome = Rule::Outcome;

auto Leads(Outcome outcome) {
  return [outcome](const Condition& condition) {
    return condition.kind != Condition::Kind::kDelete && condition.outcome == outcome;
  };
}

std::string Carried(const RowSource& source, const std::string& column) {
  return QuoteName(InputColumn{source.alias, column}.carried());
}

std::vector<std::string> KeptItems(const TriedRows& rows, const RowLayers& layers) {
  std::vector<std::string> items = Quoted(rows.selected);
  if (HasName(rows.generated, kFlagsColumn)) {
    items.push_back(As("NOT " + layers.Any(Leads(Outcome::kFlag)), kPassedColumn));
    items.push_back(As(layers.Names(Leads(Outcome::kFlag)), kFlagsColumn));
  }
  for (const std::string& name : rows.order_columns) {
    const std::string value = QuoteName(Inner(name));
    items.push_back(As(value, name));
    if (name == kValidFromColumn)
      items.push_back(As("CASE WHEN false THEN " + value + " END", kValidToColumn));
  }
  if (HasName(rows.generated, kLoadIdColumn)) {
    for (const char* name : {kLoadIdColumn, kRowColumn})
      items.push_back(As(Carried(rows.source, name), name));
  }
  if (rows.table.explode) items.push_back(As(Carried(rows.source, kItemColumn), kItemColumn));
  return items;
}

std::string FateSql(const RowLayers& layers) {
  return fmt::format(
      "CASE WHEN {} THEN {} WHEN {} THEN {} WHEN {} THEN {} ELSE {} END",
      layers.Any(Leads(Outcome::kQuarantine)), +RowQuery::kQuarantined,
      layers.Any(Leads(Outcome::kDrop)), +RowQuery::kDropped,
      layers.Any([](const Condition& c) { return c.kind == Condition::Kind::kDelete; }),
      +RowQuery::kDeleted, +RowQuery::kKept);
}

duck::StorableQuery Storable(const DerivedTable& table, duck::Session& session,
                             const RowLayers& layers) {
  try {
    return duck::DescribeStorable(session, "FROM " + layers.Top());
  } catch (const Error& error) {
    FailInSql(error, table.select.value_or(UserSql{.origin = table.origin}), "select");
  }
}

}  // namespace

void AssignFate(const TriedRows& rows, duck::Session& session, RowLayers& layers, RowQuery& query) {
  std::vector<std::string> items = KeptItems(rows, layers);
  const size_t kept = items.size();
  std::vector<std::string> bronze_names;
  for (const Field& field : rows.source.columns) {
    if (SameName(field.name, kReasonsColumn)) continue;
    items.push_back(Carried(rows.source, field.name));
    bronze_names.push_back(field.name);
  }
  for (const Field& field : rows.source.quarantine_only) {
    items.push_back(As(duck::SqlLiteral({}, field.type), Inner("only " + field.name)));
    bronze_names.push_back(field.name);
  }
  items.push_back(As(fmt::format("CASE WHEN {} THEN string_split({}, '|') END",
                                 layers.Any(Leads(Outcome::kQuarantine)),
                                 layers.Names(Leads(Outcome::kQuarantine))),
                     Inner(kReasonsColumn)));
  bronze_names.emplace_back(kReasonsColumn);
  Append(items, Quoted(query.masks));
  items.push_back(As(FateSql(layers), RowQuery::FateColumn()));
  layers.Push(items, "masked");

  duck::StorableQuery stored = Storable(rows.table, session, layers);
  items.clear();
  for (size_t i = 0; i < stored.schema.fields.size(); ++i) {
    Field& field = stored.schema.fields[i];
    items.push_back(As(stored.expressions[i], field.name));
    const auto own = stored.own_types.find(field.name);
    if (i < kept) {
      if (own != stored.own_types.end()) query.own_types.insert(*own);
      if (HasName(rows.volatile_names, field.name)) query.volatile_columns.push_back(field.name);
      query.kept.fields.push_back(std::move(field));
    } else if (i - kept < bronze_names.size()) {
      if (own != stored.own_types.end())
        query.quarantine_types[bronze_names[i - kept]] = own->second;
      query.quarantine_columns.push_back(std::exchange(field.name, bronze_names[i - kept]));
      query.quarantine.fields.push_back(std::move(field));
    }
  }
  layers.Push(items, "judged");
}

}  // namespace cupel
