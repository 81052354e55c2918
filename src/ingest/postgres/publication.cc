#include "ingest/postgres/publication.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "sql/tokens.h"

namespace cupel::postgres {
namespace {

// The table, or else its partitions, whose updates and deletes do not say which row they mean.
constexpr const char* kUnidentifiedSql = R"(
SELECT c.oid::regclass FROM pg_class c
WHERE (c.oid = {0} OR c.oid IN (SELECT relid FROM pg_partition_tree({0}) WHERE isleaf))
  AND NOT (relreplident = 'f' OR (NOT {1} AND EXISTS (
    SELECT FROM pg_index WHERE indrelid = c.oid AND indimmediate
      AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END))))";

std::string FullIdentity(const std::string& table) {
  return fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", table);
}

void CheckFilter(Link& link, const std::string& where, const SourceTable& table) {
  if (where.empty()) return;
  if (link.version() < 15)
    throw Error(ErrorKind::kUnsupported, "`where` with `changes` needs PostgreSQL 15");
  for (const sql::Token& token : sql::Tokenize(where)) {
    const SourceColumn* column = token.IsName() ? table.Find(token.text) : nullptr;
    if (column == nullptr || column->identifies || table.whole_identity) continue;
    throw Error(
        ErrorKind::kProject,
        fmt::format("`where` reads \"{}\", and PostgreSQL would then refuse every update of {}",
                    column->name, table.sql_name),
        "filter in silver, or as its owner: " + FullIdentity(table.sql_name));
  }
}

// A delete says only what its row's identity was.
void CheckKeys(const BronzeTable& definition, const Project& project, SourceTable& table) {
  for (const DerivedTable& model : project.derived) {
    if (model.from != definition.name || !model.unique || !model.unique->delete_when) continue;
    const std::vector<std::string>& key = model.unique->key;
    if (!std::ranges::all_of(key,
                             [&](const std::string& name) { return table.Find(name) != nullptr; }))
      continue;
    for (SourceColumn& column : table.columns) {
      if (table.whole_identity) column.identifies |= HasName(key, column.name);
      if (table.whole_identity || column.identifies || !HasName(key, column.name)) continue;
      throw Error(ErrorKind::kProject,
                  fmt::format("the key of {} has \"{}\", which a delete in {} does not give",
                              model.name.ToString(), column.name, table.sql_name),
                  "use the primary key, or as its owner: " + FullIdentity(table.sql_name));
    }
  }
}

}  // namespace

void CheckServer(Link& link) {
  const Link::Row row = link.Query(
                                "SELECT current_setting('wal_level'), current_user, rolsuper OR "
                                "rolreplication OR EXISTS ("
                                "SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND "
                                "pg_has_role(r.oid, 'USAGE')) "
                                "FROM pg_roles WHERE rolname = current_user")
                            .at(0);
  if (row[0] != "logical") {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("the source's wal_level is {}, and changes need logical", row[0]),
                "run ALTER SYSTEM SET wal_level = logical and restart it, or use `cursor:` in "
                "place of `changes:`");
  }
  if (row[2] == "t") return;
  throw Error(ErrorKind::kDenied, fmt::format("the user {} may not read changes", row[1]),
              fmt::format("as a superuser: ALTER ROLE {} REPLICATION", QuoteName(row[1])));
}

void CheckTable(Link& link, const BronzeTable& definition, const Project& project,
                SourceTable& table) {
  if (table.kind != 'r' && table.kind != 'p') {
    throw Error(ErrorKind::kProject, table.sql_name + " is not a table, and has no changes",
                "leave out `changes`");
  }
  const std::string unidentified =
      link.Value(fmt::format(kUnidentifiedSql, table.oid, table.whole_identity));
  if (!unidentified.empty()) {
    throw Error(ErrorKind::kUnsupported,
                unidentified + " has no replica identity, so its changes cannot be followed",
                "give it a primary key, or as its owner: " + FullIdentity(unidentified));
  }
  CheckFilter(link, definition.From<PostgresSource>()->where, table);
  CheckKeys(definition, project, table);
  const bool keyless = std::ranges::none_of(table.columns, &SourceColumn::identifies);
  for (SourceColumn& column : table.columns) {
    const bool unsent = column.generated == 'v' || (column.generated == 's' && link.version() < 18);
    if (unsent && (column.identifies || (table.whole_identity && link.version() >= 18))) {
      throw Error(ErrorKind::kUnsupported,
                  fmt::format("the generated column \"{}\" is of the replica identity, and "
                              "PostgreSQL does not send it",
                              column.name),
                  "give the table a primary key of plain columns as its identity");
    }
    column.selected &= !unsent;
    column.identifies |= keyless && column.selected;
    if (!column.identifies || column.selected) continue;
    throw Error(
        ErrorKind::kProject,
        fmt::format("`columns` leaves out \"{}\", by which a change names its row", column.name),
        "add it");
  }
}

std::string MembershipOf(Slot& slot, const SourceTable& table) {
  return slot.link().Value(
      fmt::format("SELECT r.oid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid "
                  "WHERE pubname = {} AND prrelid = {}",
                  QuoteText(slot.note().name), table.oid));
}

void Publish(Slot& slot, const SourceTable& table, const std::string& where) {
  const std::string alter = "ALTER PUBLICATION " + slot.note().name;
  const std::string name = (table.kind == 'r' ? "ONLY " : "") + table.sql_name;
  std::string sql = fmt::format("{} ADD TABLE {}{}", alter, name,
                                where.empty() ? "" : " WHERE (" + where + "\n)");
  if (!MembershipOf(slot, table).empty())
    sql = fmt::format("{} DROP TABLE {}; {}", alter, name, sql);
  try {
    slot.link().Query(sql, Link::Wait::kLong);
  } catch (const Refused& refused) {
    if (refused.state() != "42501") throw;
    const Link::Row row =
        slot.link()
            .Query(fmt::format(
                "SELECT relowner::regrole, current_user FROM pg_class WHERE oid = {}", table.oid))
            .at(0);
    throw Error(ErrorKind::kDenied,
                fmt::format("only the owner of {} may publish its changes", table.sql_name),
                fmt::format("make the user a member of that role: GRANT {} TO {}", row[0],
                            QuoteName(row[1])));
  }
}

}  // namespace cupel::postgres
