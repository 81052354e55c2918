#include "transform/incremental/change_analysis.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "sql/facts.h"
#include "sql/sql_tree.h"
#include "transform/incremental/select_shape.h"

namespace cupel {
namespace {

using duck::TextOf;

struct Obstacle {
  std::string reason;
};

struct Column {
  std::string name;
  std::optional<Json> key;          // Its expression in Flow::rows, if it is a key.
  std::optional<KeyColumn> rounds;  // The driver's column that it is, or rounds down.
};

// The driving rows on their way up through a query.
struct Flow {
  std::vector<TableName> drivers;
  const Json* meeting = nullptr;  // The lowest SELECT in which they meet.
  Json rows;                      // That SELECT, or else the last, up to where rows meet.
  std::vector<Column> columns;    // None when they are not known.
  std::string alias;              // Of the relation that holds them, in a FROM.
  bool joined = false;

  const Column* Find(const Json& reference) const {
    const std::vector<std::string> parts = ReferenceParts(reference);
    if (parts.empty() || parts.size() > 2 || (parts.size() == 2 && !SameName(parts[0], alias))) {
      return nullptr;
    }
    const auto found = std::ranges::find_if(
        columns, [&](const Column& column) { return SameName(column.name, parts.back()); });
    return found == columns.end() ? nullptr : &*found;
  }
};

bool IsPlainStar(const Json& star) {
  return !star.at("columns").get<bool>() && star.at("expr").is_null() &&
         star.at("replace_list").empty() && star.at("rename_list").empty() &&
         star.at("qualified_exclude_list").empty();
}

// The select list up to the first star that does not stand for the driving relation's columns.
std::vector<Json> KnownItems(const Json& select, const Flow& input) {
  std::vector<Json> items;
  for (const Json& item : select.at("select_list")) {
    const auto is_star = [](const Json& node) { return IsClass(node, "STAR"); };
    if (FindOutsideSubqueries(item, is_star) == nullptr) {
      items.push_back(item);
      continue;
    }
    const std::string relation = TextOf(item, "relation_name");
    if (!is_star(item) || !IsPlainStar(item) || input.columns.empty() ||
        (relation.empty() ? input.joined : !SameName(relation, input.alias))) {
      return {};
    }
    for (const Column& column : input.columns) {
      if (column.name.empty()) return {};
      if (HasName(item.at("exclude_list").get<std::vector<std::string>>(), column.name)) continue;
      items.push_back(Reference(column.name));
      if (!relation.empty()) items.back()["column_names"] = Json::array({relation, column.name});
    }
  }
  return items;
}

Json BeforeRowsMeet(Json select, const std::vector<Json>& items,
                    const std::vector<bool>& row_level) {
  for (const char* list : {"select_list", "group_expressions", "group_sets", "modifiers"}) {
    select[list] = Json::array();
  }
  select["aggregate_handling"] = "STANDARD_HANDLING";
  select["having"] = select["qualify"] = nullptr;
  // WHERE, and other items, may name these by their aliases.
  for (size_t i = 0; i < items.size(); ++i) {
    if (row_level[i] && !TextOf(items[i], "alias").empty())
      select["select_list"].push_back(items[i]);
  }
  return select;
}

class Follower {
 public:
  explicit Follower(const ChangeQuestion& question) : question_(question) {}

  Flow Query(Json& node) {
    for (const Json& modifier : node.at("modifiers")) {
      if (TextOf(modifier, "type").starts_with("LIMIT")) throw Obstacle{"its LIMIT spans all rows"};
    }
    if (!node.at("cte_map").at("map").empty()) throw Obstacle{"it is recursive"};
    const std::string type = TextOf(node, "type");
    if (type == "SELECT_NODE") return Select(node);
    const bool union_all =
        TextOf(node, "setop_type").starts_with("UNION") && node.value("setop_all", false);
    if (!union_all || question_.with_driving_row)
      throw Obstacle{"its set operation compares all rows"};
    Flow flow;
    for (const char* side : {"left", "right"}) {
      const Flow branch = Query(node.at(side));
      if (branch.meeting != nullptr) throw Obstacle{"it unites groups"};
      Append(flow.drivers, branch.drivers);
    }
    return flow;
  }

 private:
  bool ReadsChanged(const Json& tree) const {
    return std::ranges::any_of(duck::TablesRead(tree), [&](const TableName& table) {
      return std::ranges::count(question_.changed, table) > 0;
    });
  }

  Flow From(Json& from) {
    if (!from.at("sample").is_null()) throw Obstacle{"it takes a sample"};
    const std::string type = TextOf(from, "type");
    if (type == "JOIN") return Join(from);
    Flow flow;
    if (type == "SUBQUERY") {
      flow = Query(from.at("subquery").at("node"));
    } else if (type == "BASE_TABLE" && !TextOf(from, "schema_name").empty()) {
      flow.drivers = duck::TablesRead(from);
      for (const Field& field : question_.inputs.at(flow.drivers[0]).fields) {
        flow.columns.push_back({.name = field.name, .rounds = KeyColumn{field}});
      }
    } else {
      throw Obstacle{type == "PIVOT" ? "it pivots" : "its rows do not come from a table"};
    }
    const Json& names = from.at("column_name_alias");
    for (size_t i = 0; i < names.size() && i < flow.columns.size(); ++i)
      flow.columns[i].name = names[i];
    flow.alias = TextOf(from, TextOf(from, "alias").empty() ? "table_name" : "alias");
    flow.joined = false;
    return flow;
  }

  Flow Join(Json& join) {
    const std::string type = TextOf(join, "join_type");
    const std::string kind = TextOf(join, "ref_type");
    const bool keeps_left =
        HasName({"INNER", "LEFT", "SEMI", "ANTI"}, type) && kind != "POSITIONAL";
    const bool keeps_right =
        HasName({"INNER", "RIGHT"}, type) && kind != "POSITIONAL" && kind != "ASOF";
    if (!keeps_left && !keeps_right) throw Obstacle{"its join depends on all rows of both sides"};
    const bool left = keeps_left && (!keeps_right || ReadsChanged(join.at("left")) ||
                                     !ReadsChanged(join.at("right")));
    Flow flow = From(join.at(left ? "left" : "right"));
    flow.joined = true;
    return flow;
  }

  Flow Select(Json& select) {
    if (!select.at("sample").is_null()) throw Obstacle{"it takes a sample"};
    if (select.at("group_sets").size() > 1) throw Obstacle{"its grouping sets span groups"};
    const Flow input = From(select.at("from_table"));
    const SelectShape shape = ShapeOf(select);
    const std::vector<Json> items = KnownItems(select, input);
    const std::vector<bool> row_level = RowLevelItems(items);

    Flow flow{.drivers = input.drivers, .meeting = input.meeting, .rows = input.rows};
    if (input.meeting == nullptr) {
      flow.rows = BeforeRowsMeet(select, items, row_level);
      if (!shape.row_wise()) flow.meeting = &select;
      if (question_.with_driving_row) CarryRow(input, select, flow);
    }
    for (size_t i = 0; i < items.size(); ++i) {
      Column& column = flow.columns.emplace_back(Column{.name = ItemName(items[i])});
      if (!row_level[i] || !shape.Partitions(items[i])) continue;
      if (input.meeting == nullptr) {
        column.key = items[i];
        column.rounds = Rounds(items[i], input);
      } else if (const Column* passed = input.Find(items[i])) {
        column.key = passed->key;
        column.rounds = passed->rounds;
      }
    }
    return flow;
  }

  static std::optional<KeyColumn> Rounds(const Json& item, const Flow& input) {
    const std::optional<Rounding> rounding = RoundingOf(item);
    const Column* column = rounding ? input.Find(*rounding->column) : nullptr;
    if (column == nullptr || !column->rounds) return std::nullopt;
    if (rounding->grain == Grain::kExact) return column->rounds;
    const bool moment = IsMoment(column->rounds->field.type);
    if (!moment || column->rounds->grain > Grain::kDay) return std::nullopt;
    return KeyColumn{column->rounds->field, rounding->grain};
  }

  static void CarryRow(const Flow& input, Json& select, Flow& flow) {
    Json row = Reference(kDrivingRowColumn);
    if (input.rows.is_null()) {
      Json members = Json::array();
      for (const Column& column : input.columns) {
        members.push_back(Reference(column.name));
        members.back()["column_names"] = Json::array({input.alias, column.name});
        members.back()["alias"] = column.rounds->field.name;
      }
      row = Call("struct_pack", std::move(members));
    }
    row["alias"] = kDrivingRowColumn;
    flow.rows["select_list"].push_back(row);
    if (flow.meeting == nullptr) select["select_list"].push_back(row);
  }

  const ChangeQuestion& question_;
};

void RequireSingleUse(const Json& query, const Flow& flow, const std::vector<TableName>& changed) {
  const std::vector<TableName> mentions = duck::TablesRead(query);
  for (const TableName& table : changed) {
    if (std::ranges::count(flow.drivers, table) == 0) {
      throw Obstacle{fmt::format("the lookup {} changed", table.ToString())};
    }
  }
  for (const TableName& table : flow.drivers) {
    if (std::ranges::count(mentions, table) != std::ranges::count(flow.drivers, table)) {
      throw Obstacle{fmt::format("it compares the rows of {} with each other", table.ToString())};
    }
  }
}

std::vector<std::string> AllInputNames(const ChangeQuestion& question, const Json& query) {
  std::vector<std::string> names;
  for (const auto& [table, schema] : question.inputs) {
    for (const Field& field : schema.fields) names.push_back(field.name);
  }
  duck::Walk(query.at("from_table"), [&](const Json& node) {
    names.push_back(TextOf(node, "alias"));
    for (const Json& name : node.value("column_name_alias", Json::array())) names.push_back(name);
  });
  return names;
}

ChangeAnalysis Follow(const ChangeQuestion& question) {
  if (const std::string call = VolatileCall(question.query);
      !call.empty() && !question.with_driving_row) {
    throw Obstacle{fmt::format("it calls {}, whose value changes from run to run", call)};
  }
  Json query = InlineCommonTables(question.query);
  const Flow flow = Follower(question).Query(query);
  RequireSingleUse(query, flow, question.changed);

  ChangeAnalysis locality{
      .drivers = flow.drivers, .row_wise = flow.meeting == nullptr, .keys_query = flow.rows};
  for (size_t i = 0; i < flow.columns.size() && i < question.columns.size(); ++i) {
    const Column& column = flow.columns[i];
    if (!column.key) continue;
    locality.keys_query["select_list"].push_back(*column.key);
    locality.keys_query["select_list"].back()["alias"] = KeyName(locality.keys.size());
    locality.keys.push_back(question.columns[i]);
    if (column.rounds && HasKeyRange(column.rounds->field.type))
      locality.shared.push_back(*column.rounds);
  }
  if (flow.meeting == &query) locality.merge = MergeOf(query, AllInputNames(question, query));
  return locality;
}

}  // namespace

ChangeAnalysis AnalyseChange(const ChangeQuestion& question) {
  try {
    return Follow(question);
  } catch (const Obstacle& obstacle) {
    return {.obstacle = obstacle.reason};
  }
}

std::string KeyName(size_t place) { return fmt::format("cupel:key{}", place); }

}  // namespace cupel
