#include "project/follow_sources.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "project/yaml.h"
#include "sql/tokens.h"

namespace cupel {
namespace {

bool KeepsLast(const DerivedTable& table) { return table.unique && table.unique->keep_last; }

void FollowChanges(const BronzeTable& bronze, DerivedTable& table) {
  Append(table.ignore, {kOpColumn, kLsnColumn, kChangedAtColumn, "_partition", "_offset", "_key",
                        "_timestamp", "_headers"});
  if (!KeepsLast(table)) return;
  Unique& unique = *table.unique;
  const bool of_database = bronze.From<PostgresSource>() != nullptr;
  if (table.explode && of_database) {
    FailAt(unique.origin, "a delete has no list to explode",
           "keep the last row in one table, and explode that in another");
  }
  if (table.explode) return;
  if (of_database && !unique.order_by.empty()) {
    FailAt(unique.order_by.front().origin,
           "changes come in the order of their commits, and a delete has no other values",
           "leave out `order_by`");
  }
  if (of_database && unique.history)
    unique.order_by = {{.text = kChangedAtColumn, .origin = unique.origin}};
  const std::string deletes = fmt::format("{} = 'delete'", kOpColumn);
  if (!unique.delete_when) {
    unique.delete_when = {.text = deletes, .origin = unique.origin};
    for (Rule& rule : table.rules) rule.skip_deletes = true;
    return;
  }
  // The user's own deletes may be whole rows, and are left to `skip_deletes`.
  const auto edit = [](UserSql& sql, const std::string& pattern) {
    sql.text = fmt::format(fmt::runtime(pattern), sql.text);
    if (sql.trino) sql.trino = fmt::format(fmt::runtime(pattern), *sql.trino);
  };
  edit(*unique.delete_when, "({}\n) OR " + deletes);
  for (Rule& rule : table.rules) {
    if (rule.skip_deletes) continue;
    edit(rule.when, "({}\n) AND NOT " + deletes);
    rule.reference.reset();
  }
}

// Each copy supersedes the last, unless a table needs the earlier ones too.
void FollowCopies(BronzeTable& bronze, Project& project) {
  const auto reads = [&](const DerivedTable& table) { return table.from == bronze.name; };
  const auto remembers = [&](const DerivedTable& table) {
    return reads(table) && table.unique && table.unique->history;
  };
  const auto historian = std::ranges::find_if(project.derived, remembers);
  if (!bronze.as_of && historian != project.derived.end()) {
    for (const DerivedTable& table : project.derived) {
      const bool other = reads(table) ? !KeepsLast(table)
                                      : table.sql && sql::HasWord(table.sql->text, "bronze") &&
                                            sql::HasWord(table.sql->text, bronze.name.name);
      if (!other) continue;
      FailAt(historian->unique->origin,
             fmt::format("a history needs every copy of {}, and {} would then read them all",
                         bronze.name.ToString(), table.name.ToString()),
             fmt::format("let it read silver, or say so with `snapshot: true` in {}",
                         bronze.origin.file));
    }
    bronze.as_of = {.text = "_ingested_at", .origin = bronze.origin};
    bronze.load_copies = true;
  }
  if (!bronze.as_of && !bronze.says_on_republish) bronze.supersede = true;
  for (DerivedTable& table : project.derived) {
    if (!reads(table) || !KeepsLast(table) || !table.unique->order_by.empty() ||
        table.unique->delete_when)
      continue;
    table.unique->deletes_absent = bronze.as_of.has_value();
  }
}

}  // namespace

void FollowDatabaseSources(Project& project) {
  for (BronzeTable& bronze : project.bronze) {
    if (bronze.From<PostgresSource>() != nullptr && !bronze.OfEvents())
      FollowCopies(bronze, project);
    for (DerivedTable& table : project.derived) {
      if (table.from == bronze.name && bronze.OfChanges()) FollowChanges(bronze, table);
    }
  }
}

}  // namespace cupel
