#include "server/postgres/system_tables.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "pgwire/types.h"
#include "query/read/literal_table.h"
#include "server/pages/backend.h"
#include "server/postgres/system_definitions.h"

namespace cupel::server::postgres {
namespace {

using sql::LiteralTable;

const SystemDefinition* FindDefinition(const std::string& name) {
  const auto found = std::ranges::find(SystemDefinitions(), name, &SystemDefinition::name);
  return found == SystemDefinitions().end() ? nullptr : &*found;
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

// A client keeps an oid from one query to the next, so it follows from the name.
class Oids {
 public:
  int64_t Of(const std::string& name) {
    constexpr int64_t kFirst = 16'384;
    const auto [known, added] = oids_.try_emplace(name, 0);
    if (!added) return known->second;
    known->second = kFirst + static_cast<int64_t>(std::hash<std::string>()(name) % (1U << 30));
    while (!taken_.insert(known->second).second) ++known->second;
    return known->second;
  }

 private:
  std::map<std::string, int64_t> oids_;
  std::set<int64_t> taken_;
};

std::string CommentOf(const Table& table, const Project& project) {
  std::vector<std::string> parts;
  if (const DerivedTable* model = project.FindDerived(table.name())) {
    parts = {model->description, model->question};
    parts.insert(parts.end(), model->footnotes.begin(), model->footnotes.end());
  } else if (const BronzeTable* bronze = project.FindBronze(table.name())) {
    parts = {bronze->description};
  } else if (table.properties().contains("comment")) {
    parts = {table.properties().at("comment")};
  }
  for (std::string& part : parts) part = std::string(Trim(part));
  std::erase(parts, "");
  return Join(parts, "\n");
}

// Whether its bare name finds it.
bool IsVisible(const TableName& name, const std::set<TableName>& all,
               const std::vector<std::string>& path) {
  const auto first = std::ranges::find_if(
      path, [&](const std::string& schema) { return all.contains({schema, name.name}); });
  return first != path.end() && *first == name.schema;
}

struct Listing {
  LiteralTable tables{{{"oid", "BIGINT"},
                       {"space", "BIGINT"},
                       {"schema", "VARCHAR"},
                       {"name", "VARCHAR"},
                       {"comment", "VARCHAR"},
                       {"row_count", "BIGINT"},
                       {"bytes", "BIGINT"},
                       {"width", "SMALLINT"},
                       {"visible", "BOOLEAN"}}};
  LiteralTable columns{{{"relation", "BIGINT"},
                        {"place", "SMALLINT"},
                        {"name", "VARCHAR"},
                        {"type", "BIGINT"},
                        {"modifier", "INTEGER"},
                        {"required", "BOOLEAN"},
                        {"comment", "VARCHAR"}}};
};

Listing List(const SystemView& view) {
  const std::vector<TablePtr> tables = view.tables();
  const std::vector<std::string> path = view.settings.SearchPath();
  std::set<TableName> names;
  for (const TablePtr& table : tables) names.insert(table->name());
  Listing listing;
  Oids oids;
  for (const TablePtr& table : tables) {
    const TableName& name = table->name();
    const int64_t oid = oids.Of(QuoteNames({name.schema, name.name}));
    const Snapshot* snapshot = table->current_snapshot();
    const Restriction restriction = view.caller.RestrictionOn(name);
    const auto total = [&](const char* key) {
      return snapshot == nullptr || !restriction.empty() ? 0 : pages::SummaryCount(*snapshot, key);
    };
    int place = 0;
    for (const Field& field : table->schema().fields) {
      if (!restriction.Shows(field.name)) continue;
      const pgwire::WireType type = pgwire::WireTypeOf(duck::SqlType(field.type));
      listing.columns.Add({oid, ++place, field.name, type.oid, type.modifier, field.required,
                           TextOrNull(field.doc)});
    }
    listing.tables.Add({oid, oids.Of(QuoteName(name.schema)), name.schema, name.name,
                        TextOrNull(CommentOf(*table, view.project)), total("total-records"),
                        total("total-files-size"), place, IsVisible(name, names, path)});
  }
  return listing;
}

LiteralTable Types() {
  LiteralTable types({{"oid", "BIGINT"},
                      {"name", "VARCHAR"},
                      {"sql_name", "VARCHAR"},
                      {"size", "SMALLINT"},
                      {"category", "VARCHAR"},
                      {"element", "BIGINT"},
                      {"plural", "BIGINT"}});
  for (const pgwire::TypeInfo& type : pgwire::KnownTypes()) {
    types.Add({type.oid, type.name, type.sql_name, type.size, std::string(1, type.category), 0,
               type.array});
    types.Add({type.array, fmt::format("_{}", type.name), fmt::format("{}[]", type.sql_name), -1,
               "A", type.oid, 0});
  }
  return types;
}

LiteralTable SettingRows(const Settings& settings) {
  LiteralTable rows({{"name", "VARCHAR"}, {"setting", "VARCHAR"}});
  for (const auto& [name, value] : settings.All()) rows.Add({name, value});
  return rows;
}

}  // namespace

std::string SystemTableName(const std::string& schema, const std::string& name) {
  const bool standard = SameName(schema, "information_schema");
  const std::string own = (standard ? "is_" : "") + Lower(name);
  const bool known = (standard || own.starts_with("pg_")) && FindDefinition(own) != nullptr;
  return known ? QuoteName("$" + own) : "";
}

std::optional<int64_t> SystemTableOid(const std::string& name) {
  const SystemDefinition* definition = FindDefinition(Lower(name));
  if (definition == nullptr || definition->oid == 0) return std::nullopt;
  return definition->oid;
}

std::vector<std::string> SystemQueries(const std::string& sql, const SystemView& view) {
  std::vector<std::string> queries;
  if (sql.find("\"$") == std::string::npos) return queries;
  std::string readers = sql;
  const auto add = [&](const std::string& name, const std::function<std::string()>& body) {
    if (readers.find(QuoteName("$" + name)) == std::string::npos) return false;
    queries.insert(queries.begin(), fmt::format("{} AS ({})", QuoteName("$" + name), body()));
    return true;
  };
  for (const SystemDefinition& definition : std::views::reverse(SystemDefinitions())) {
    if (add(definition.name, [&] { return definition.sql; })) readers += definition.sql;
  }
  std::optional<Listing> listing;
  const auto listed = [&]() -> const Listing& {
    return listing ? *listing : listing.emplace(List(view));
  };
  add("tables", [&] { return listed().tables.Sql(); });
  add("columns", [&] { return listed().columns.Sql(); });
  add("types", [] { return Types().Sql(); });
  add("settings", [&] { return SettingRows(view.settings).Sql(); });
  add("session", [&] {
    return fmt::format("SELECT {} AS database, {} AS role", QuoteText(view.database),
                       QuoteText(view.user));
  });
  return queries;
}

}  // namespace cupel::server::postgres
