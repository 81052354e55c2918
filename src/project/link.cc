#include "project/link.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "project/follow_sources.h"
#include "project/row_sql.h"
#include "project/yaml.h"
#include "table/table_sql.h"

namespace cupel {
namespace {

UserSql AsQuery(const DerivedTable& table) {
  if (table.sql) return *table.sql;
  return {.text = fmt::format("SELECT {}\nFROM {}", table.select ? table.select->text : "*",
                              TableSql(table.from.value())),
          .origin = table.select ? table.select->origin : table.key_origins.at("from")};
}

// A view's rows have no place in a file, so a table that is `from:` one is a query.
void ReadViewsAsQueries(const SharedSql& shared, DerivedTable& table) {
  for (const Lookup& lookup : table.lookups) {
    if (!shared.HasView(lookup.table)) continue;
    FailAt(lookup.origin,
           fmt::format("{} is a view, and cannot be a lookup", lookup.table.ToString()),
           "store it by leaving `view: true` out, or join it in `sql:`");
  }
  if (!table.from || !shared.HasView(*table.from)) return;
  for (const char* key : {"lookup", "explode", "optional"}) {
    if (!table.key_origins.contains(key)) continue;
    FailAt(table.key_origins.at(key),
           fmt::format("\"{}\" does not go with `from:` a view, which {} is", key,
                       table.from->ToString()),
           "store it by leaving `view: true` out, or write this table's own `sql:`");
  }
  table.sql = AsQuery(table);
  table.from.reset();
  table.select.reset();
}

void FollowSnapshots(const Project& project, DerivedTable& table) {
  if (!table.unique) return;
  Unique& unique = *table.unique;
  const BronzeTable* bronze = table.from ? project.FindBronze(*table.from) : nullptr;
  unique.of_snapshots = bronze != nullptr && bronze->as_of && unique.keep_last &&
                        unique.order_by.empty() && !unique.delete_when;
  if (unique.of_snapshots) {
    unique.order_by = {*bronze->as_of};
  } else if (unique.deletes_absent) {
    FailAt(unique.origin, "`when_absent: delete` needs to know what each snapshot holds",
           "take the table `from:` a bronze table that has `snapshot:`, with no order_by and no "
           "delete_when");
  }
}

class Expander {
 public:
  explicit Expander(const SharedSql& shared, std::set<std::string>* files = nullptr)
      : shared_(shared), files_(files) {}

  void operator()(UserSql& sql) const {
    try {
      sql.text = shared_.Expand(sql.text, files_);
    } catch (const Error& error) {
      FailAt(sql.origin, error.what(), error.hint());
    }
  }
  void operator()(std::optional<UserSql>& sql) const {
    if (sql) (*this)(*sql);
  }
  void operator()(std::vector<Check>& checks) const {
    for (Check& check : checks) {
      if (auto* test = std::get_if<Check::NoRows>(&check.test)) (*this)(test->sql);
    }
  }

 private:
  const SharedSql& shared_;
  std::set<std::string>* files_;
};

void ExpandTable(const SharedSql& shared, DerivedTable& table) {
  const Expander expand(shared, &table.shared_files);
  expand(table.select);
  expand(table.sql);
  expand(table.checks);
  for (UserSql* sql : RowExpressions(table)) expand(*sql);
  for (Rule& rule : table.rules) {
    if (rule.reference && shared.HasView(rule.reference->table)) rule.reference.reset();
  }
}

template <typename Definition>
void RequireOldNamesFree(const Project& project, const std::vector<Definition>& tables) {
  for (const Definition& table : tables) {
    const std::optional<TableName>& old = table.renamed_from;
    if (!old) continue;
    const bool shared = std::ranges::count(tables, old, &Definition::renamed_from) > 1;
    if (shared || project.FindBronze(*old) != nullptr || project.FindDerived(*old) != nullptr) {
      FailAt(table.origin,
             fmt::format("it is renamed from {}, which {}", old->ToString(),
                         shared ? "another table is too" : "the project still defines"),
             "once `cupel run` has renamed a table, `renamed_from` can go");
    }
  }
}

}  // namespace

void LinkProject(Project& project) {
  for (const DerivedTable& table : project.derived) {
    if (!table.view) continue;
    const UserSql query = AsQuery(table);
    project.shared.AddView(table.name, query.text, query.origin);
  }
  std::erase_if(project.derived, [](const DerivedTable& table) { return table.view; });
  FollowDatabaseSources(project);
  const Expander expand(project.shared);
  for (BronzeTable& table : project.bronze) {
    expand(table.as_of);
    expand(table.checks);
  }
  for (DerivedTable& table : project.derived) {
    ReadViewsAsQueries(project.shared, table);
    ExpandTable(project.shared, table);
    FollowSnapshots(project, table);
  }
  for (Endpoint& endpoint : project.endpoints) expand(endpoint.sql);
  RequireOldNamesFree(project, project.bronze);
  RequireOldNamesFree(project, project.derived);
}

}  // namespace cupel
