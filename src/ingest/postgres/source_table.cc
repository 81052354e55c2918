#include "ingest/postgres/source_table.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "table/provenance.h"

namespace cupel::postgres {
namespace {

constexpr const char* kTableSql = R"(
SELECT c.oid, n.nspname, c.relname, c.relkind, c.relreplident = 'f', obj_description(c.oid, 'pg_class'),
  (SELECT max(pg_relation_size(leaf)) FROM (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid)) AS t(leaf))
    / current_setting('block_size')::int,
  current_database(), current_user
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = to_regclass({}) AND c.relkind IN ('r', 'p', 'v', 'm', 'f'))";

// It follows each column's type down through its domains, and at most one array.
constexpr const char* kColumnsSql = R"(
WITH RECURSIVE under(number, type, modifier, lists, depth) AS (
  SELECT attnum, atttypid, atttypmod, greatest(attndims - 1, 0), 0 FROM pg_attribute
  WHERE attrelid = {0} AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT number, CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END, greatest(modifier, typtypmod),
    lists + CASE WHEN typtype = 'd' THEN 0 WHEN typdelim = ',' THEN 1 ELSE 2 END, depth + 1
  FROM under JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typinput = 'array_in'::regproc)
SELECT DISTINCT ON (number) attname, number, type, modifier, lists, format_type(atttypid, atttypmod),
  atthasdef OR atthasmissing OR attidentity <> '' OR (SELECT typdefaultbin IS NOT NULL FROM pg_type WHERE oid = atttypid),
  attgenerated, col_description({0}, number), has_column_privilege({0}, number, 'SELECT'),
  number = ANY ((SELECT indkey[0:indnkeyatts - 1] FROM pg_index WHERE indrelid = {0} AND (indisreplident OR indisprimary)
                 ORDER BY indisreplident DESC LIMIT 1)::int2[])
FROM under JOIN pg_attribute ON attrelid = {0} AND attnum = number ORDER BY number, depth DESC)";

int64_t Number(const std::string& text) { return ParseInteger(text).value_or(0); }

// What no type of a table holds without loss is kept as PostgreSQL's text.
Type PlainType(pgwire::Oid type, int32_t modifier) {
  static const std::map<pgwire::Oid, TypeId> kTypes = {
      {pgwire::kBool, TypeId::kBoolean}, {pgwire::kInt2, TypeId::kInt},
      {pgwire::kInt4, TypeId::kInt},     {pgwire::kInt8, TypeId::kLong},
      {pgwire::kFloat4, TypeId::kFloat}, {pgwire::kFloat8, TypeId::kDouble},
      {pgwire::kDate, TypeId::kDate},    {pgwire::kTimestamp, TypeId::kTimestamp},
      {pgwire::kBytea, TypeId::kBinary}, {pgwire::kTimestampTz, TypeId::kTimestampTz}};
  if (kTypes.contains(type)) return {kTypes.at(type)};
  if (type != pgwire::kNumeric || modifier < 0) return {TypeId::kString};
  const int scale = pgwire::ScaleOf(modifier);
  const int precision = std::max(pgwire::PrecisionOf(modifier) - std::min(scale, 0), scale);
  if (precision > 38) return {TypeId::kString};
  return {.id = TypeId::kDecimal, .precision = precision, .scale = std::max(scale, 0)};
}

bool IsKeptAsText(const BronzeTable& table, const std::string& column) {
  return std::ranges::any_of(table.read.types, [&](const auto& entry) {
    return SameName(entry.first, column) && HasName({"text", "varchar", "string"}, entry.second);
  });
}

SourceColumn ColumnOf(const Link::Row& row, const BronzeTable& table) {
  SourceColumn column = {.name = row[0],
                         .number = static_cast<int>(Number(row[1])),
                         .type = static_cast<pgwire::Oid>(Number(row[2])),
                         .type_name = row[5],
                         .identifies = row[10] == "t",
                         .has_default = row[6] == "t",
                         .generated = row[7][0],
                         .comment = row[8]};
  const int64_t lists = Number(row[4]);
  Type type = PlainType(column.type, static_cast<int32_t>(Number(row[3])));
  if (lists == 1) type = {.id = TypeId::kList, .fields = {{.name = "element", .type = type}}};
  if (lists > 1 || IsKeptAsText(table, column.name)) type = {TypeId::kString};
  if (lists > 0) column.type = 0;
  column.column = {column.name, type,
                   column.type == pgwire::kJson || column.type == pgwire::kJsonb};
  return column;
}

// Names that differ only by case are one to a table, and some are Cupel's own.
void NameApart(std::vector<SourceColumn>& columns) {
  std::vector<std::string> taken = {kLoadIdColumn,     kRowColumn,     kSourceFileColumn,
                                    kIngestedAtColumn, kProblemColumn, kRescuedColumn,
                                    kOpColumn,         kLsnColumn,     kChangedAtColumn};
  for (SourceColumn& source : columns) {
    std::string& name = source.column.name;
    while (HasName(taken, name)) name += fmt::format("_{}", source.number);
    taken.push_back(name);
  }
}

void Select(const std::vector<std::string>& wanted, SourceTable& table) {
  std::vector<std::string> names;
  for (SourceColumn& column : table.columns) {
    names.push_back(column.name);
    column.selected = wanted.empty() || HasName(wanted, column.name);
  }
  for (const std::string& name : wanted) {
    if (HasName(names, name)) continue;
    throw Error(ErrorKind::kProject, fmt::format("{} has no column \"{}\"", table.sql_name, name),
                DidYouMean(name, names));
  }
}

}  // namespace

const SourceColumn* SourceTable::Find(std::string_view name) const {
  auto found = std::ranges::find(columns, name, &SourceColumn::name);
  if (found == columns.end()) {
    found = std::ranges::find_if(
        columns, [&](const SourceColumn& column) { return SameName(column.name, name); });
  }
  return found == columns.end() ? nullptr : &*found;
}

std::vector<bronze::EventColumn> SourceTable::Selected() const {
  std::vector<bronze::EventColumn> selected;
  for (const SourceColumn& column : columns) {
    if (column.selected) selected.push_back(column.column);
  }
  return selected;
}

SourceTable DescribeSource(Link& link, const BronzeTable& table) {
  const PostgresSource& source = *table.From<PostgresSource>();
  const std::vector<Link::Row> found =
      link.Query(fmt::format(kTableSql, QuoteText(source.table)), Link::Wait::kLong);
  if (found.empty()) {
    throw Error(ErrorKind::kNotFound, "the source has no table " + source.table,
                "name it as its SQL does, such as public.orders or 'public.\"Orders\"'");
  }
  const Link::Row& row = found[0];
  SourceTable described = {.oid = static_cast<pgwire::Oid>(Number(row[0])),
                           .sql_name = QuoteName(row[1]) + "." + QuoteName(row[2]),
                           .label = fmt::format("postgres:{}.{}.{}", row[7], row[1], row[2]),
                           .kind = row[3][0],
                           .whole_identity = row[4] == "t",
                           .pages = Number(row[6]),
                           .comment = row[5]};
  const std::vector<Link::Row> columns = link.Query(fmt::format(kColumnsSql, described.oid));
  for (const Link::Row& column : columns) described.columns.push_back(ColumnOf(column, table));
  NameApart(described.columns);
  Select(source.columns, described);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!described.columns[i].selected || columns[i][9] == "t") continue;
    throw Error(ErrorKind::kDenied,
                fmt::format("the user {} may not read {}", row[8], described.sql_name),
                fmt::format("as its owner: GRANT SELECT ON {} TO {}", described.sql_name,
                            QuoteName(row[8])));
  }
  return described;
}

}  // namespace cupel::postgres
