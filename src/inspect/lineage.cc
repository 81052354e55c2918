#include "inspect/lineage.h"

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "run/graph.h"
#include "sql/facts.h"
#include "sql/sql_tree.h"
#include "transform/side_tables.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

using duck::TextOf;
using Sources = std::set<ColumnName>;

// A column that SQL can name at some point, and the stored columns that it comes from.
struct Binding {
  std::string table;
  std::string name;
  Sources sources;
};
using Scope = std::vector<Binding>;  // Innermost first.

Scope Joined(Scope first, const Scope& then) {
  Append(first, then);
  return first;
}

class Resolver {
 public:
  Resolver(Warehouse& warehouse, duck::Session& session)
      : warehouse_(warehouse), session_(session) {}

  Scope ColumnsOfTable(const TableName& name, const std::string& alias) {
    Scope scope;
    const TablePtr table = warehouse_.Find(name);
    if (!table) return scope;
    for (const Field& field : ColumnsOf(*table))
      scope.push_back({alias, field.name, {{name, field.name}}});
    return scope;
  }

  Scope Define(const DerivedTable& table) {
    Scope input;
    Scope columns;
    if (table.sql) {
      input = columns =
          Query(InlineCommonTables(ParseUserQuery(session_, *table.sql, "the query")), {});
    } else {
      input = ColumnsOfTable(*table.from, table.from->name);
      for (const Lookup& lookup : table.lookups)
        input = Joined(input, ColumnsOfTable(lookup.table, lookup.alias));
      columns =
          table.select ? Items(ParseUserSelectList(session_, *table.select), input, {}) : input;
    }
    // What the select list does not name, such as _load_id, is the input's own.
    columns = Joined(columns, input);
    Sources flags;
    for (const Rule& rule : table.rules) {
      const Sources when = Read(ParseUserExpression(session_, rule.when, "a rule"), columns);
      if (rule.then == Rule::Outcome::kFlag) flags.insert(when.begin(), when.end());
      for (const auto& [name, value] : rule.set) {
        const Sources read = Read(ParseUserExpression(session_, value, "a rule"), columns);
        for (Binding& column : columns) {
          if (SameName(column.name, name)) column.sources.insert(read.begin(), read.end());
        }
      }
    }
    if (!flags.empty())
      columns = Joined({{"", "dq_passed", flags}, {"", "dq_flags", flags}}, columns);
    return columns;
  }

 private:
  Sources Read(const Json& expression, const Scope& scope) {
    Sources sources;
    FindOutsideSubqueries(expression, [&](const Json& node) {
      if (IsClass(node, "SUBQUERY")) {
        for (Binding& column : Query(node.at("subquery").at("node"), scope))
          sources.merge(column.sources);
      }
      if (const Binding* column = Find(ReferenceParts(node), scope))
        sources.insert(column->sources.begin(), column->sources.end());
      return false;
    });
    return sources;
  }

  static const Binding* Find(const std::vector<std::string>& parts, const Scope& scope) {
    for (size_t i = 1; i < parts.size(); ++i) {
      for (const Binding& column : scope) {
        if (SameName(column.table, parts[i - 1]) && SameName(column.name, parts[i])) return &column;
      }
    }
    for (const Binding& column : scope) {
      if (!parts.empty() && SameName(column.name, parts[0])) return &column;
    }
    return nullptr;
  }

  Scope Items(const Json& list, const Scope& input, const Scope& outer) {
    Scope columns;
    for (const Json& item : list) {
      const Json* star =
          FindOutsideSubqueries(item, [](const Json& node) { return IsClass(node, "STAR"); });
      if (star != nullptr) {
        Expand(*star, input, columns);
        continue;
      }
      const std::string name = ItemName(item);
      Sources sources = Read(item, Joined(Joined(input, columns), outer));
      columns.push_back(
          {"", name.empty() ? duck::PrintExpression(session_, item) : name, std::move(sources)});
    }
    return columns;
  }

  void Expand(const Json& star, const Scope& input, Scope& columns) {
    const std::string table = TextOf(star, "relation_name");
    for (Binding column : input) {
      if (!table.empty() && !SameName(table, column.table)) continue;
      if (HasName(star.at("exclude_list").get<std::vector<std::string>>(), column.name)) continue;
      for (const Json& entry : star.at("replace_list")) {
        if (SameName(TextOf(entry, "key"), column.name))
          column.sources = Read(entry.at("value"), input);
      }
      for (const Json& entry : star.at("rename_list")) {
        if (SameName(TextOf(entry.at("key"), "column"), column.name))
          column.name = entry.at("value");
      }
      columns.push_back(std::move(column));
    }
  }

  Scope From(const Json& from, const Scope& outer) {
    const std::string type = TextOf(from, "type");
    if (type == "JOIN") {
      const Scope left = From(from.at("left"), outer);
      return Joined(left, From(from.at("right"), Joined(left, outer)));
    }
    Scope columns;
    if (type == "SUBQUERY") columns = Query(from.at("subquery").at("node"), outer);
    if (type == "BASE_TABLE" && !TextOf(from, "schema_name").empty())
      columns = ColumnsOfTable(duck::TablesRead(from)[0], "");
    const Json names = from.value("column_name_alias", Json::array());
    for (size_t i = 0; i < columns.size(); ++i) {
      columns[i].table = TextOf(from, TextOf(from, "alias").empty() ? "table_name" : "alias");
      if (i < names.size()) columns[i].name = names[i];
    }
    return columns;
  }

  Scope Query(const Json& node, const Scope& outer) {
    if (TextOf(node, "type") == "SELECT_NODE")
      return Items(node.at("select_list"), From(node.at("from_table"), outer), outer);
    if (!node.contains("left")) return {};
    Scope columns = Query(node.at("left"), outer);
    Scope others = Query(node.at("right"), outer);
    const bool by_name = TextOf(node, "setop_type") == "UNION_BY_NAME";
    for (size_t i = 0; i < others.size(); ++i) {
      const Binding* same = by_name              ? Find({others[i].name}, columns)
                            : i < columns.size() ? &columns[i]
                                                 : nullptr;
      if (same == nullptr) {
        columns.push_back(others[i]);
      } else {
        columns[static_cast<size_t>(same - columns.data())].sources.merge(others[i].sources);
      }
    }
    return columns;
  }

  Warehouse& warehouse_;
  duck::Session& session_;
};

std::map<std::string, Sources> StoredColumns(const TablePtr& table, const Scope& scope) {
  std::map<std::string, Sources> columns;
  if (!table) return columns;
  for (const Field& field : table->schema().fields) {
    const auto found = std::ranges::find_if(
        scope, [&](const Binding& column) { return SameName(column.name, field.name); });
    columns[field.name] = found == scope.end() ? Sources() : found->sources;
  }
  return columns;
}

}  // namespace

std::map<TableName, TableLineage> ReadLineage(Lakehouse& lakehouse) {
  duck::Session session(lakehouse.duckdb());
  Warehouse& warehouse = lakehouse.warehouse();
  Resolver resolver(warehouse, session);
  std::map<TableName, TableLineage> lineage;
  for (const DerivedTable& table : lakehouse.project().derived) {
    try {
      TableLineage& entry = lineage[table.name];
      for (const TableName& input : TablesNamed(table, session)) {
        if (std::ranges::count(entry.reads, input) == 0) entry.reads.push_back(input);
      }
      const Scope columns = resolver.Define(table);
      for (const TableName& name : TablesOf(table)) {
        const bool as_in_bronze = table.from && name == QuarantineOf(table.name);
        lineage[name] = {
            entry.reads,
            StoredColumns(warehouse.Find(name),
                          as_in_bronze ? resolver.ColumnsOfTable(*table.from, "") : columns)};
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kProject) throw;
    }
  }
  return lineage;
}

}  // namespace cupel
