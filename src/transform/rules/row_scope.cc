#include "transform/rules/row_scope.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "engine/trino/native_sql.h"
#include "ingest/ingest.h"
#include "project/yaml.h"
#include "sql/compose.h"
#include "sql/facts.h"
#include "sql/json_members.h"
#include "sql/sql_tree.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

using duck::TextOf;

bool IsStar(const Json& node) { return IsClass(node, "STAR"); }

// The names of the tables in a subquery, which hide ours inside it.
std::vector<std::string> AliasesIn(const Json& tree) {
  std::vector<std::string> aliases;
  duck::Walk(tree, [&](const Json& node) {
    if (!node.contains("column_name_alias")) return;
    aliases.push_back(TextOf(node, TextOf(node, "alias").empty() ? "table_name" : "alias"));
  });
  return aliases;
}

void Qualify(Json& tree, const std::vector<InputColumn>& columns,
             const std::vector<std::string>& hidden) {
  Rewrite(tree, [&](Json& node) {
    if (IsClass(node, "SUBQUERY") && hidden.empty()) {
      std::vector<std::string> aliases = AliasesIn(node["subquery"]);
      aliases.emplace_back();
      Qualify(node["subquery"], columns, aliases);
      Qualify(node["child"], columns, {});
      return true;
    }
    std::vector<std::string> parts = ReferenceParts(node);
    if (parts.size() < 2 || HasName(hidden, parts[0])) return false;
    const auto column = std::ranges::find_if(columns, [&](const InputColumn& candidate) {
      return SameName(candidate.table, parts[0]) && SameName(candidate.name, parts[1]);
    });
    if (column == columns.end()) return false;
    parts.erase(parts.begin());
    parts[0] = column->carried();
    node["column_names"] = parts;
    return true;
  });
}

// An item may name an earlier one, unless a column of the input has that name. DuckDB allows this
// too, but not inside TRY.
void PutInEarlierItems(Json& tree, const std::vector<SelectItem>& earlier,
                       const std::vector<std::string>& taken) {
  Rewrite(tree, [&](Json& node) {
    if (IsClass(node, "LAMBDA") && !IsClass(node["expr"], "CONSTANT")) {
      std::vector<std::string> inside = NamesMentioned(node["lhs"]);
      Append(inside, taken);
      PutInEarlierItems(node["expr"], earlier, inside);
      return true;
    }
    if (node.contains("select_list")) return true;
    const std::vector<std::string> parts = ReferenceParts(node);
    if (parts.size() != 1 || HasName(taken, parts[0])) return false;
    for (const SelectItem& item : earlier) {
      if (!SameName(item.name, parts[0])) continue;
      const std::string alias = TextOf(node, "alias");
      node = item.tree;
      node["alias"] = alias;
    }
    return true;
  });
}

std::vector<std::string> ExcludedBy(const Json& star) {
  auto names = star.at("exclude_list").get<std::vector<std::string>>();
  for (const Json& name : star.at("qualified_exclude_list"))
    names.push_back(TextOf(name, "column"));
  return names;
}

}  // namespace

RowScope::RowScope(std::string alias, const std::vector<std::string>& columns,
                   std::vector<std::string> json_columns)
    : json_columns_(std::move(json_columns)) {
  for (const std::string& name : columns) {
    columns_.push_back({alias, name, true, name != kProblemColumn && name != kRescuedColumn});
  }
}

std::vector<InputColumn> RowScope::AddLookup(const Lookup& lookup, const Schema& schema) {
  const std::vector<std::string> taken = VisibleNames();
  std::vector<InputColumn> added;
  for (const Field& field : schema.fields) {
    const bool own = field.name.starts_with("_") || field.name.starts_with("dq_");
    const bool key = std::ranges::any_of(
        lookup.on, [&](const auto& pair) { return SameName(pair.second, field.name); });
    const bool visible = !own && !HasName(taken, field.name);
    added.push_back({lookup.alias, field.name, visible, visible && !key});
  }
  Append(columns_, added);
  return added;
}

std::vector<std::string> RowScope::VisibleNames() const {
  std::vector<std::string> names;
  for (const InputColumn& column : columns_) {
    if (column.visible) names.push_back(column.name);
  }
  return names;
}

Json RowScope::Resolve(Json tree) const {
  ReadJsonFields(tree, json_columns_);
  Qualify(tree, columns_, {});
  return tree;
}

std::vector<InputColumn> RowScope::StarColumns(duck::Session& session, const Json& star) const {
  const std::string table = TextOf(star, "relation_name");
  const std::vector<std::string> excluded = ExcludedBy(star);
  std::vector<InputColumn> found;
  std::vector<std::string> stand_ins;
  for (const InputColumn& column : columns_) {
    const bool own = column.table == columns_[0].table;
    const bool taken = table.empty() || own ? column.starred : !column.name.starts_with("_");
    if (!taken || (!table.empty() && !SameName(table, column.table))) continue;
    if (HasName(excluded, column.name)) continue;
    found.push_back(column);
    stand_ins.push_back(As("NULL", column.name));
  }
  if (found.empty() && !table.empty()) {
    throw Error(ErrorKind::kSql, fmt::format("{}.* names neither the input nor a lookup", table));
  }
  if (star.at("expr").is_null()) return found;
  std::vector<std::string> matched;
  for (const duck::ColumnType& column :
       session.Describe(fmt::format("SELECT {} FROM (SELECT {})",
                                    duck::PrintExpression(session, star), Join(stand_ins, ", ")))) {
    matched.push_back(column.name);
  }
  std::erase_if(found, [&](const InputColumn& column) { return !HasName(matched, column.name); });
  return found;
}

void RowScope::ExpandStar(duck::Session& session, const Json& item, const Json& star,
                          std::vector<SelectItem>& items) const {
  for (const InputColumn& column : StarColumns(session, star)) {
    Json value = Reference(column.visible ? column.name : column.carried());
    for (const Json& entry : star.at("replace_list")) {
      if (SameName(TextOf(entry, "key"), column.name)) value = Resolve(entry.at("value"));
    }
    SelectItem expanded{.name = column.name, .tree = item, .from_star = true};
    for (const Json& entry : star.at("rename_list")) {
      if (SameName(TextOf(entry.at("key"), "column"), column.name))
        expanded.name = entry.at("value");
    }
    Rewrite(expanded.tree, [&](Json& node) {
      if (!IsStar(node)) return IsClass(node, "SUBQUERY");
      node = value;
      return true;
    });
    items.push_back(std::move(expanded));
  }
}

std::vector<SelectItem> RowScope::Expand(duck::Session& session,
                                         const std::optional<UserSql>& select,
                                         std::vector<std::string>& excluded) const {
  std::vector<SelectItem> items;
  if (!select) {
    for (const InputColumn& column : columns_) {
      if (column.starred) items.push_back({column.name, Reference(column.name), {}, true});
    }
    return items;
  }
  const Json list = ParseUserSelectList(session, *select);
  const std::vector<std::string> native =
      select->trino ? trino::SplitSelectList(*select->trino) : std::vector<std::string>();
  if (select->trino && native.size() != list.size()) {
    FailAt(
        select->origin,
        fmt::format("select has {} items for duckdb and {} for trino", list.size(), native.size()),
        "write the same columns, in the same order, for both");
  }
  const std::vector<std::string> visible = VisibleNames();
  for (size_t i = 0; i < list.size(); ++i) {
    Json item = Resolve(list[i]);
    PutInEarlierItems(item, items, visible);
    if (const Json* star = FindOutsideSubqueries(item, IsStar)) {
      for (std::string& name : ExcludedBy(*star)) excluded.push_back(std::move(name));
      ExpandStar(session, item, *star, items);
      continue;
    }
    std::string name = ItemName(list[i]);
    if (name.empty()) name = duck::PrintExpression(session, list[i]);
    items.push_back({std::move(name), item});
    if (select->trino && !IsClass(list[i], "COLUMN_REF")) items.back().trino = native[i];
  }
  return items;
}

}  // namespace cupel
