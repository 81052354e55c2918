#include "ingest/postgres/stored_values.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "pgwire/values.h"
#include "query/read/literal_table.h"

namespace cupel::postgres {
namespace {

constexpr size_t kMostListed = 1000;

std::string AsText(const std::string& value, const Type& type) {
  if (type.id == TypeId::kBinary) return fmt::format("'\\x' || hex({})", value);
  if (type.id != TypeId::kList) return value + "::VARCHAR";
  return fmt::format(
      R"(CASE WHEN len({0}) = 0 THEN '{{}}' ELSE '{{' || array_to_string(list_transform({0}, lambda e: )"
      R"(coalesce('"' || replace(replace({1}, '\', '\\'), '"', '\"') || '"', 'NULL')), ',') || '}}' END)",
      value, AsText("e", type.fields.at(0).type));
}

std::string Castable(const std::string& text, const Type& type) {
  return type.id == TypeId::kBinary ? *pgwire::ReadParameter(pgwire::kBytea, false, text).text
                                    : text;
}

}  // namespace

StoredValues ReadStoredValues(bronze::EventTable& events, const std::vector<size_t>& key,
                              const std::set<RowKey>& keys, const std::set<size_t>& columns,
                              Lakehouse& lakehouse) {
  const std::vector<Field> fields = events.table()->schema().fields;
  std::vector<duck::ColumnType> wanted_columns = {{"place", "BIGINT"}};
  std::vector<std::string> equal;
  for (const size_t place : key) {
    wanted_columns.push_back({fmt::format("k{}", place), "VARCHAR"});
    equal.push_back(fmt::format("stored.{} = TRY_CAST(wanted.k{} AS {})",
                                QuoteName(fields[place].name), place,
                                duck::SqlType(fields[place].type)));
  }
  const std::vector<RowKey> listed(keys.begin(), keys.end());
  sql::LiteralTable wanted(wanted_columns);
  std::vector<std::string> firsts;
  for (size_t i = 0; i < listed.size(); ++i) {
    std::vector<Json> row = {i};
    for (size_t k = 0; k < key.size(); ++k)
      row.emplace_back(Castable(listed[i][k], fields[key[k]].type));
    firsts.push_back(fmt::format("TRY_CAST({} AS {})", QuoteText(row[1].get<std::string>()),
                                 duck::SqlType(fields[key[0]].type)));
    wanted.Add(row);
  }
  // Literals let the scan skip row groups, and the large values of other rows.
  if (firsts.size() <= kMostListed)
    equal.push_back(
        fmt::format("stored.{} IN ({})", QuoteName(fields[key[0]].name), Join(firsts, ", ")));

  std::vector<std::string> values;
  for (const size_t place : columns) {
    const Field& field = fields[place];
    values.push_back(fmt::format(
        "coalesce({}, nullif(json_extract_string(stored._rescued, {}), ''))",
        AsText("stored." + QuoteName(field.name), field.type),
        QuoteText("/values/" + ReplaceAll(ReplaceAll(field.name, "~", "~0"), "/", "~1"))));
  }
  duck::Session session(lakehouse.duckdb());
  const Rows rows = session.Query(
      fmt::format("SELECT wanted.place, {} FROM {} AS stored JOIN {} AS wanted ON {} WHERE "
                  "stored._op <> 'delete' "
                  "QUALIFY row_number() OVER (PARTITION BY wanted.place ORDER BY stored._load_id "
                  "DESC, stored._row DESC) = 1",
                  Join(values, ", "), events.Rows(session), wanted.Sql(), Join(equal, " AND ")));
  StoredValues found;
  for (size_t row = 0; row < rows.size(); ++row) {
    size_t cell = 0;
    for (const size_t place : columns) {
      if (const Rows::Cell& value = rows.cells[row][++cell])
        found[{listed.at(rows.Integer(row, 0)), place}] = *value;
    }
  }
  return found;
}

}  // namespace cupel::postgres
