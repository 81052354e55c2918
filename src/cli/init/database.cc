#include "cli/init/database.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "cli/init/names.h"
#include "cli/init/yaml_text.h"
#include "engine/duckdb/types.h"
#include "ingest/postgres/publication.h"

namespace cupel::cli {
namespace {

using postgres::SourceColumn;

constexpr const char* kTablesSql = R"(
SELECT quote_ident(nspname) || '.' || quote_ident(relname), nspname, relname, greatest(reltuples, 0)::bigint,
  pg_has_role(relowner, 'USAGE') AND has_database_privilege(current_database(), 'CREATE') AND relpersistence = 'p'
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^pg_' AND nspname <> 'information_schema'
  AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')
ORDER BY nspname <> 'public', 2, 3)";

constexpr const char* kReferencesSql =
    "SELECT conrelid, conkey[1], confrelid, confkey[1] FROM pg_constraint WHERE contype = 'f' AND "
    "cardinality(conkey) = 1";

struct Found {
  std::string name;
  std::string written;  // In the database's SQL.
  postgres::SourceTable source;
  std::vector<std::string> key;
  bool changes = false;
  int64_t rows = 0;
  std::map<int, std::string> references;  // By column number.
};

const SourceColumn* ColumnNumbered(const Found& table, const std::string& number) {
  const auto found = std::ranges::find(table.source.columns, ParseInteger(number).value_or(0),
                                       &SourceColumn::number);
  return found == table.source.columns.end() || !found->selected ? nullptr : &*found;
}

// A table cannot read itself in a rule, but can in a check, which is what these become.
void AddReferences(postgres::Link& link, std::vector<Found>& tables) {
  const auto find = [&](const std::string& oid) {
    return std::ranges::find(tables, oid,
                             [](const Found& each) { return std::to_string(each.source.oid); });
  };
  for (const postgres::Link::Row& row : link.Query(kReferencesSql)) {
    const auto from = find(row[0]);
    const auto to = find(row[2]);
    if (from == tables.end() || to == tables.end()) continue;
    const SourceColumn* column = ColumnNumbered(*from, row[1]);
    const SourceColumn* key = ColumnNumbered(*to, row[3]);
    if (column == nullptr || key == nullptr || key->column.name.find('.') != std::string::npos)
      continue;
    from->references[column->number] = fmt::format("silver.{}.{}", to->name, key->column.name);
  }
}

// Empty if it does not throw.
std::string Objection(const std::function<void()>& check) {
  try {
    check();
    return {};
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kIo || error.kind() == ErrorKind::kInterrupted) throw;
    return fmt::format("{}; {}", error.what(), error.hint());
  }
}

std::string BronzeText(const Found& table, const std::string& url) {
  return fmt::format("{}from:\n  postgres: \"${{env.DSN:-{}}}\"\n  table: {}\n{}",
                     SchemaLine("bronze"), url, Scalar(table.written),
                     table.changes ? "  changes: true\n" : "");
}

std::string SilverText(const Found& table) {
  std::vector<std::string> select;
  std::string columns;
  for (const SourceColumn& column : table.source.columns) {
    if (!column.selected) continue;
    select.push_back(QuoteName(column.column.name));
    std::vector<std::string> keys = {"type: " + Scalar(duck::SqlType(column.column.type))};
    if (!column.comment.empty()) keys.push_back("description: " + Scalar(column.comment));
    if (table.references.contains(column.number)) {
      keys.push_back(
          fmt::format("references: {}, then: warn", Scalar(table.references.at(column.number))));
    }
    columns += fmt::format("  {}: {{{}}}\n", Scalar(column.column.name), Join(keys, ", "));
  }
  std::string text = SchemaLine("silver");
  if (!table.source.comment.empty()) text += "description: " + Scalar(table.source.comment) + "\n";
  for (size_t i = 0; i + 1 < select.size(); ++i) select[i] += ",";
  text += fmt::format("from: bronze.{}\nselect: {}", table.name, Block(select));
  if (!text.ends_with('\n')) text += '\n';
  if (!table.key.empty()) text += fmt::format("unique: {{key: {}, keep: last}}\n", List(table.key));
  return text + "columns:\n" + columns;
}

}  // namespace

ProjectFiles DatabaseFiles(const std::string& url, Context& context, Json& tables) {
  postgres::Link link(url, context.cancellation);
  const std::string no_changes = Objection([&] { postgres::CheckServer(link); });
  if (!no_changes.empty()) context.log.Warn("each run will copy the tables whole", no_changes);
  std::vector<Found> found;
  std::vector<std::string> names;
  for (const postgres::Link::Row& row : link.Query(kTablesSql)) {
    const std::string name = TableNameFrom(row[1] == "public" ? row[2] : row[1] + "_" + row[2]);
    Found table = {.name = Unused(name.empty() ? "source" : name, names),
                   .written = row[0],
                   .rows = ParseInteger(row[3]).value_or(0)};
    const BronzeTable bronze = {.from = {PostgresSource{.dsn = url, .table = row[0]}}};
    table.source = postgres::DescribeSource(link, bronze);
    if (table.source.columns.empty()) continue;
    for (const SourceColumn& column : table.source.columns) {
      if (column.identifies) table.key.push_back(column.column.name);
    }
    postgres::SourceTable followed = table.source;
    table.changes = no_changes.empty() && row[4] == "t" && !table.key.empty() &&
                    Objection([&] { postgres::CheckTable(link, bronze, {}, followed); }).empty();
    if (table.changes) table.source = std::move(followed);
    names.push_back(table.name);
    found.push_back(std::move(table));
  }
  if (found.empty()) {
    throw Error(ErrorKind::kNotFound, "the database has no table that this user may read",
                "GRANT SELECT on those that you want");
  }
  AddReferences(link, found);
  ProjectFiles files;
  for (const Found& table : found) {
    files["bronze/" + table.name + ".yml"] = BronzeText(table, postgres::WithoutPassword(url));
    files["silver/" + table.name + ".yml"] = SilverText(table);
    tables.push_back({{"name", table.name},
                      {"rows", table.rows},
                      {"columns", table.source.Selected().size()},
                      {"key", table.key}});
  }
  context.log.Info("The files hold no password. Give it in PGPASSWORD, or the whole URL in DSN.");
  return files;
}

}  // namespace cupel::cli
