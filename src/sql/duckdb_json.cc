// The one file that knows the shape of DuckDB's JSON. It reads the parse tree into syntax.h's
// types, and the bound plan into plan.h's. Where 2.0 spells a thing otherwise than 1.5, it reads
// both.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/time.h"
#include "sql/engine_faults.h"
#include "sql/plan.h"
#include "sql/reshape.h"
#include "sql/syntax.h"

namespace cupel {
namespace {

// Not our ordered Json, which copies an object's members as it grows: quadratic in a tree's depth.
using Tree = nlohmann::json;

// Safe to read recursively. No parse tree within DuckDB's own limit on expressions is deeper.
constexpr int kMaxSyntaxDepth = 2500;
constexpr int kMaxPlanDepth = 1200;
constexpr uint64_t kNone = UINT64_MAX;

// DuckDB writes these three bare, which is not JSON. Within a JSON string the quotes before them
// would be escaped, so this text occurs nowhere else.
std::optional<Tree> ParseAnswer(std::string text, int max_depth) {
  for (const auto& [bare, spelled] :
       {std::pair{"Infinity", "inf"}, {"-Infinity", "-inf"}, {"NaN", "nan"}}) {
    text = ReplaceAll(text, fmt::format(R"("value":{})", bare),
                      fmt::format(R"("value":"{}")", spelled));
  }
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (!quoted) depth += static_cast<int>(c == '{' || c == '[') - (c == '}' || c == ']' ? 1 : 0);
    if (depth > max_depth) return std::nullopt;
  }
  return Tree::parse(text);
}

// Empty when the answer is nested too deeply.
std::optional<Tree> Ask(sql::Frontend& frontend, std::string_view function, const std::string& text,
                        int max_depth) {
  if (text.find('\0') != std::string::npos) {
    throw Error(ErrorKind::kSql, "the SQL holds a zero byte");
  }
  return ParseAnswer(frontend.Apply(function, text), max_depth);
}

// Null when there is none.
const Tree& Member(const Tree& node, const char* key) {
  static const Tree none;
  if (!node.is_object()) return none;
  const auto found = node.find(key);
  return found == node.end() ? none : *found;
}

std::string TextOf(const Tree& node, const char* key) {
  const Tree& member = Member(node, key);
  return member.is_string() ? member.get<std::string>() : std::string();
}

bool IsSet(const Tree& node, const char* key) { return Member(node, key) == true; }

std::optional<size_t> LocationOf(const Tree& node) {
  const Tree& location = Member(node, "query_location");
  if (!location.is_number() || location.get<uint64_t>() == kNone) return std::nullopt;
  return location.get<size_t>();
}

template <typename T>
std::optional<T> Look(const std::map<std::string, T>& table, const std::string& key) {
  const auto found = table.find(key);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

__int128 ReadInteger(const Tree& value) {
  if (value.is_object()) {
    return (__int128{value.at("upper").get<int64_t>()} << 64) + value.at("lower").get<uint64_t>();
  }
  return value.is_number_unsigned() ? __int128{value.get<uint64_t>()} : value.get<int64_t>();
}

Tree SelectOf(Tree expression) {
  return {{"type", "SELECT_NODE"},
          {"cte_map", {{"map", Tree::array()}}},
          {"select_list", Tree::array({std::move(expression)})},
          {"from_table", {{"type", "EMPTY"}}},
          {"aggregate_handling", "STANDARD_HANDLING"}};
}

std::string DocumentOf(Tree query) {
  const Tree statement = {{"node", std::move(query)}, {"named_param_map", Tree::array()}};
  return Tree{{"error", false}, {"statements", Tree::array({statement})}}.dump();
}

}  // namespace

std::string sql::AnyDecimalQuery() {
  const Tree null = {{"class", "CONSTANT"},
                     {"type", "VALUE_CONSTANT"},
                     {"value", {{"type", {{"id", "NULL"}}}, {"is_null", true}}}};
  const Tree cast = {{"class", "CAST"},
                     {"type", "OPERATOR_CAST"},
                     {"alias", "any"},
                     {"child", null},
                     {"cast_type", {{"id", "DECIMAL"}}}};
  return fmt::format("FROM json_execute_serialized_sql({})", QuoteText(DocumentOf(SelectOf(cast))));
}

namespace syntax {
namespace {

using Kind = Node::Kind;

std::optional<Kind> KindOf(const Tree& json) {
  static const std::map<std::string, Kind> kByType = {{"OPERATOR_TRY", Kind::kTry},
                                                      {"OPERATOR_COALESCE", Kind::kCoalesce},
                                                      {"CONJUNCTION_AND", Kind::kAnd},
                                                      {"CONJUNCTION_OR", Kind::kOr},
                                                      {"SELECT_NODE", Kind::kSelect},
                                                      {"BASE_TABLE", Kind::kTable},
                                                      {"TABLE_FUNCTION", Kind::kTableFunction},
                                                      {"EMPTY", Kind::kNoTable},
                                                      {"DISTINCT_MODIFIER", Kind::kDistinct}};
  static const std::map<std::string, Kind> kByClass = {
      {"COLUMN_REF", Kind::kColumn}, {"CONSTANT", Kind::kConstant}, {"PARAMETER", Kind::kParameter},
      {"FUNCTION", Kind::kFunction}, {"WINDOW", Kind::kWindow},     {"CAST", Kind::kCast},
      {"COLLATE", Kind::kCollate},   {"CASE", Kind::kCase},         {"LAMBDA", Kind::kLambda},
      {"STAR", Kind::kStar},         {"SUBQUERY", Kind::kSubquery}};
  const std::string type = TextOf(json, "type");
  if (const std::optional<Kind> kind = Look(kByType, type)) return kind;
  if (json.contains("class")) {
    return Look(kByClass, TextOf(json, "class")).value_or(Kind::kOperator);
  }
  if (type.ends_with("_NODE")) return Kind::kQuery;
  if (json.contains("null_order")) return Kind::kOrderTerm;
  const Tree& value = Member(json, "value");
  if (json.contains("key") && (value.contains("query") || value.contains("query_node"))) {
    return Kind::kWith;
  }
  if (json.contains("sample") && json.contains("alias")) return Kind::kRelation;
  return std::nullopt;
}

Role RoleOf(const Node& parent, const std::string& key) {
  static const std::map<std::string, Role> kRoles = {{"children", Role::kArgument},
                                                     {"arguments", Role::kArgument},
                                                     {"child", Role::kArgument},
                                                     {"left", Role::kArgument},
                                                     {"right", Role::kArgument},
                                                     {"input", Role::kArgument},
                                                     {"select_list", Role::kItem},
                                                     {"from_table", Role::kFrom},
                                                     {"where_clause", Role::kWhere},
                                                     {"having", Role::kGrouping},
                                                     {"group_expressions", Role::kGrouping},
                                                     {"qualify", Role::kGrouping},
                                                     {"modifiers", Role::kModifier},
                                                     {"cte_map", Role::kWith},
                                                     {"subquery", Role::kQuery},
                                                     {"condition", Role::kCondition},
                                                     {"lhs", Role::kParameter},
                                                     {"replace_list", Role::kReplacement}};
  if (key == "expr") return parent.kind == Kind::kStar ? Role::kPattern : Role::kBody;
  return Look(kRoles, key).value_or(Role::kOther);
}

// 2.0 keeps a cast's type as it was written.
std::string CastTypeOf(const Tree& cast) {
  static const std::map<std::string, std::string> kAliases = {
      {"TEXT", "VARCHAR"}, {"STRING", "VARCHAR"}, {"BOOL", "BOOLEAN"},      {"INT4", "INTEGER"},
      {"INT8", "BIGINT"},  {"FLOAT8", "DOUBLE"},  {"DATETIME", "TIMESTAMP"}};
  if (cast.contains("cast_type")) return TextOf(cast["cast_type"], "id");
  const std::string written = Upper(TextOf(cast.at("type_expr"), "type_name"));
  return Look(kAliases, written).value_or(written);
}

std::vector<std::string> NameOf(const Tree& json, Kind kind) {
  if (kind == Kind::kColumn) return json.at("column_names").get<std::vector<std::string>>();
  if (kind == Kind::kCast) return {CastTypeOf(json)};
  std::vector<std::string> name;
  for (const char* key : {"catalog", "schema", "catalog_name", "schema_name"}) {
    if (!TextOf(json, key).empty()) name.push_back(TextOf(json, key));
  }
  // DuckDB's own word on calls that it makes of other syntax, such as [1, 2].
  if (kind == Kind::kFunction && name == std::vector<std::string>{"main"}) name.clear();
  for (const char* key : {"function_name", "table_name", "identifier", "key", "cte_name"}) {
    if (Member(json, key).is_string()) name.push_back(TextOf(json, key));
  }
  if (!TextOf(json, "relation_name").empty()) name.push_back(TextOf(json, "relation_name"));
  return name;
}

Node ReadNode(const std::shared_ptr<const Tree>& source, Kind kind);

// Adds the nodes in `json`, which may be one, a list, or a wrapper with no meaning of its own.
void AddChildren(const Tree& json, Role role, Node& parent) {
  if (!json.is_structured()) return;
  std::optional<Kind> kind = json.is_object() ? KindOf(json) : std::nullopt;
  if (!kind && json.is_object() && role == Role::kModifier) kind = Kind::kOther;
  if (!kind) {
    for (const Tree& part : json) AddChildren(part, role, parent);
    if (role == Role::kReplacement && json.is_object()) {
      parent.children.back().alias = TextOf(json, "key");
    }
    return;
  }
  parent.children.push_back(ReadNode({parent.source, &json}, *kind));
  parent.children.back().role = role;
}

Node ReadNode(const std::shared_ptr<const Tree>& source, Kind kind) {
  const Tree& json = *source;
  Node node{.kind = kind,
            .name = NameOf(json, kind),
            .alias = TextOf(json, "alias"),
            .location = LocationOf(json),
            .try_cast = IsSet(json, "try_cast"),
            .descending = TextOf(json, "type") == "DESCENDING",
            .places_nulls = TextOf(json, "null_order").starts_with("NULLS"),
            .sampled = !Member(json, "sample").is_null(),
            .travels = !Member(json, "at_clause").is_null(),
            .equality = TextOf(json, "type") == "COMPARE_EQUAL",
            .lists_catalog = TextOf(json, "type") == "SHOW_REF" && Member(json, "query").is_null(),
            .source = source};
  if (kind == Kind::kConstant) {
    const Tree& value = Member(json, "value");
    if (TextOf(Member(value, "type"), "id") == "VARCHAR") node.text = TextOf(value, "value");
    if (TextOf(Member(json, "literal"), "kind") == "STRING") {
      node.text = TextOf(json["literal"], "text");
    }
    return node;
  }
  for (const Tree& name : Member(json, "exclude_list")) node.excluded.push_back(name);
  for (const Tree& name : Member(json, "qualified_exclude_list")) {
    node.excluded.push_back(TextOf(name, "column"));
  }
  for (const Tree& entry : Member(json, "rename_list")) {
    node.renamed.emplace_back(TextOf(entry.at("key"), "column"), entry.at("value"));
  }
  for (const auto& [key, child] : json.items()) {
    if (key != "cast_type" && key != "type_expr") AddChildren(child, RoleOf(node, key), node);
  }
  if (TextOf(json, "aggregate_handling") == "FORCE_AGGREGATES") {
    node.children.push_back({.role = Role::kGrouping});
  }
  return node;
}

Tree ColumnNamed(const std::string& name, const std::string& alias) {
  return {{"class", "COLUMN_REF"},
          {"type", "COLUMN_REF"},
          {"alias", alias},
          {"column_names", Tree::array({name})}};
}

// The literal for a constant that DuckDB would print as one of another type: the double 1e0 as the
// decimal 1.0, and the decimal 1. as the integer 1. Empty for the others.
std::string ExactLiteral(const Tree& constant) {
  const Tree& type = Member(constant, "type");
  const Tree& value = Member(constant, "value");
  if (value.is_null()) return {};
  if (TextOf(type, "id") == "DOUBLE") {
    if (value.is_string()) return value == "inf" ? "1e1000" : "-1e1000";
    const std::string text = fmt::format("{}", value.get<double>());
    return text.find('e') == std::string::npos ? text + "e0" : text;
  }
  const bool whole = TextOf(type, "id") == "DECIMAL" && type.at("type_info").at("scale") == 0;
  return whole ? fmt::format("{}.", ReadInteger(value)) : std::string();
}

using Replacements = std::map<const Tree*, std::string>;

// A copy, with a unique name in place of each text that DuckDB is not to print itself.
Tree Holding(const Tree& tree, const Replacements& replaced,
             std::map<std::string, std::string>& held) {
  const auto replacement = replaced.find(&tree);
  const std::string text = replacement != replaced.end() ? replacement->second
                           : TextOf(tree, "class") == "CONSTANT"
                               ? ExactLiteral(Member(tree, "value"))
                               : std::string();
  if (!text.empty()) {
    const std::string name = "held_" + Hex(RandomBytes(12));
    held[name] = text;
    return ColumnNamed(name, TextOf(tree, "alias"));
  }
  if (!tree.is_structured() || TextOf(tree, "class") == "TYPE") return tree;
  Tree copy = tree.is_array() ? Tree::array() : Tree::object();
  for (const auto& [key, child] : tree.items()) {
    (copy.is_array() ? copy.emplace_back() : copy[key]) = Holding(child, replaced, held);
  }
  return copy;
}

bool IsQuery(const Node& node) { return node.kind == Kind::kSelect || node.kind == Kind::kQuery; }

// `tree` is a query's or an expression's.
std::string PrintTree(sql::Frontend& frontend, Tree tree, bool query) {
  if (!query) {
    tree["alias"] = "";
    tree = SelectOf(std::move(tree));
  }
  return frontend.Apply("json_deserialize_sql", DocumentOf(std::move(tree)))
      .substr(query ? 0 : std::string_view("SELECT ").size());
}

std::string Released(std::string text, const std::map<std::string, std::string>& held) {
  for (const auto& [name, value] : held) text = ReplaceAll(text, name, value);
  return text;
}

// Whether two trees differ in more than their places in the text. A list of tables and CROSS JOIN
// are one to the parser, so their nesting is what tells.
bool Differ(const Node& a, const Node& b) {
  return a.kind != b.kind || a.role != b.role || a.name != b.name || a.text != b.text ||
         a.try_cast != b.try_cast || a.descending != b.descending || a.sampled != b.sampled ||
         TextOf(*a.source, "type") != TextOf(*b.source, "type") ||
         TextOf(*a.source, "join_type") != TextOf(*b.source, "join_type") ||
         !std::ranges::equal(a.children, b.children, [](const Node& x, const Node& y) {
           return x.source ? y.source && x.alias == y.alias && !Differ(x, y) : !y.source;
         });
}

const Node* ChildAt(const Node& parent, const Tree& source) {
  const auto found = std::ranges::find(parent.children, &source,
                                       [](const Node& child) { return child.source.get(); });
  return found == parent.children.end() ? nullptr : &*found;
}

bool AlikeTrees(const Tree& a, const Tree& b) {
  if (!a.is_structured() || a.type() != b.type()) return a == b;
  if (a.is_array()) return std::ranges::equal(a, b, AlikeTrees);
  if (a.contains("column_names") && b.contains("column_names")) {
    const auto ours = a["column_names"].get<std::vector<std::string>>();
    const auto theirs = b["column_names"].get<std::vector<std::string>>();
    const auto shared = static_cast<ptrdiff_t>(std::min(ours.size(), theirs.size()));
    return std::equal(ours.end() - shared, ours.end(), theirs.end() - shared, SameName);
  }
  for (const auto& [key, part] : a.items()) {
    if (key == "alias" || key.starts_with("query_location")) continue;
    if (!AlikeTrees(part, Member(b, key.c_str()))) return false;
  }
  return true;
}

// A copy, with other trees in place of some of its own.
Tree Grafted(const Tree& tree, const std::map<const Tree*, Tree>& grafts) {
  if (const auto graft = grafts.find(&tree); graft != grafts.end()) return graft->second;
  if (!tree.is_structured()) return tree;
  Tree copy = tree.is_array() ? Tree::array() : Tree::object();
  for (const auto& [key, child] : tree.items()) {
    (copy.is_array() ? copy.emplace_back() : copy[key]) = Grafted(child, grafts);
  }
  return copy;
}

// Adds the WITH queries that stand before `select` in `node`, the outermost first. False, and adds
// none, if it is not in there.
bool AddVisibleQueries(const Node& node, const Node& select, std::vector<const Tree*>& queries) {
  const size_t before = queries.size();
  for (const Node* with : node.Children(Role::kWith)) {
    if (AddVisibleQueries(*with, select, queries)) return true;
    queries.push_back(with->source.get());
  }
  if (&node == &select) return true;
  for (const Node& child : node.children) {
    if (child.role != Role::kWith && AddVisibleQueries(child, select, queries)) return true;
  }
  queries.resize(before);
  return false;
}

void Ungroup(Tree& select) {
  select["group_expressions"] = select["group_sets"] = Tree::array();
  select["aggregate_handling"] = "STANDARD_HANDLING";
  select["having"] = nullptr;
}

std::optional<std::string> PrintQuery(sql::Frontend& frontend, Tree query) {
  const Kind kind = KindOf(query).value_or(Kind::kQuery);
  return Print(frontend, ReadNode(std::make_shared<const Tree>(std::move(query)), kind));
}

}  // namespace

std::optional<Node> TryParseQuery(sql::Frontend& frontend, const std::string& text) {
  std::optional<Tree> tree = Ask(frontend, "json_serialize_sql", text, kMaxSyntaxDepth);
  if (!tree) throw Error(ErrorKind::kSql, "the SQL is nested too deeply");
  const auto answer = std::make_shared<const Tree>(*std::move(tree));
  if (IsSet(*answer, "error")) {
    if (TextOf(*answer, "error_type") == "not implemented") return std::nullopt;
    if (TextOf(*answer, "error_subtype") == "SYNTAX_ERROR") {
      throw GrammarError(TextOf(*answer, "error_message"));
    }
    throw Error(ErrorKind::kSql, TextOf(*answer, "error_message"));
  }
  const Tree& statements = answer->at("statements");
  if (statements.size() != 1) {
    throw Error(ErrorKind::kSql,
                fmt::format("expected one query, but found {}", statements.size()));
  }
  const Tree& root = statements[0].at("node");
  return ReadNode({answer, &root}, KindOf(root).value_or(Kind::kQuery));
}

std::string Spelling(sql::Frontend& frontend, const Node& expression) {
  std::map<std::string, std::string> held;
  Tree tree = Holding(*expression.source, {}, held);
  return Released(PrintTree(frontend, std::move(tree), false), held);
}

std::optional<std::string> Print(sql::Frontend& frontend, const Node& node,
                                 const std::map<const Node*, std::string>& replaced) {
  Replacements by_source;
  for (const auto& [part, text] : replaced) by_source[part->source.get()] = text;
  std::map<std::string, std::string> held;
  const auto tree = std::make_shared<const Tree>(Holding(*node.source, by_source, held));
  try {
    const std::string text = PrintTree(frontend, *tree, IsQuery(node));
    Node again = IsQuery(node) ? ParseQuery(frontend, text) : ParseExpression(frontend, text);
    again.role = Role::kOther;
    if (Differ(ReadNode(tree, KindOf(*tree).value()), again)) return std::nullopt;
    return Released(text, held);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSql) throw;
    return std::nullopt;
  }
}

std::vector<const Node*> GroupTerms(const Node& select) {
  std::vector<const Node*> terms;
  for (const Tree& term : Member(*select.source, "group_expressions")) {
    terms.push_back(ChildAt(select, term));
  }
  return terms;
}

const Node* FilterOf(const Node& call) { return ChildAt(call, Member(*call.source, "filter")); }

bool IsGroupingCall(const Node& node) {
  return node.source && TextOf(*node.source, "type") == "GROUPING_FUNCTION";
}

bool Alike(const Node& a, const Node& b) {
  return a.kind == b.kind && a.source && b.source && AlikeTrees(*a.source, *b.source);
}

std::optional<std::string> PrintUngrouped(
    sql::Frontend& frontend, const Node& root, const Node& select,
    const std::vector<std::pair<std::string, const Node*>>& items) {
  Tree query = *select.source;
  Ungroup(query);
  query["qualify"] = nullptr;
  query["modifiers"] = query["select_list"] = query["cte_map"]["map"] = Tree::array();
  for (const auto& [name, item] : items) {
    query["select_list"].emplace_back(*item->source)["alias"] = name;
  }
  std::vector<const Tree*> visible;
  AddVisibleQueries(root, select, visible);
  for (const Tree* with : visible) query["cte_map"]["map"].push_back(*with);
  return PrintQuery(frontend, std::move(query));
}

std::optional<std::string> PrintOverGroups(sql::Frontend& frontend, const Node& root,
                                           const Node& select, const std::string& table,
                                           const std::map<const Node*, std::string>& columns) {
  std::map<const Tree*, Tree> grafts;
  for (const auto& [node, name] : columns) {
    grafts[node->source.get()] = ColumnNamed(name, node->alias);
  }
  Tree query = Grafted(*select.source, grafts);
  const std::vector<const Node*> items = select.Children(Role::kItem);
  for (size_t i = 0; i < items.size(); ++i) {
    const Node& item = *items[i];
    if (!item.alias.empty()) continue;
    query["select_list"][i]["alias"] =
        item.kind == Kind::kColumn ? item.name.back() : Spelling(frontend, item);
  }
  query["from_table"] = ParseQuery(frontend, "FROM " + QuoteName(table)).source->at("from_table");
  query["where_clause"] = query["having"];
  Ungroup(query);
  grafts.clear();
  grafts[select.source.get()] = std::move(query);
  return PrintQuery(frontend, Grafted(*root.source, grafts));
}

}  // namespace syntax

namespace bound {
namespace {

// Thrown where the plan has a shape that cannot even be passed over.
struct Unknown {
  std::string why;
};

Type ReadType(const Tree& json) {
  Type type{.id = json.at("id")};
  const Tree& info = Member(json, "type_info");
  if (!info.is_object()) return type;
  if (TextOf(info, "alias") == "JSON") type.id = "JSON";
  type.width = info.value("width", info.value("size", 0));
  type.scale = info.value("scale", 0);
  type.collation = TextOf(info, "collation");
  if (HasName({"c", "binary", "posix"}, type.collation)) type.collation.clear();
  if (type.id == "MAP") {
    type.members = ReadType(info.at("child_type")).members;
  } else if (info.contains("child_type")) {
    type.members.push_back(ReadType(info["child_type"]));
  }
  for (const Tree& label : Member(info, "values")) type.names.push_back(label);
  for (const Tree& member : Member(info, "child_types")) {
    type.names.push_back(TextOf(member, "first"));
    type.members.push_back(ReadType(member.at("second")));
  }
  return type;
}

std::vector<Type> ReadTypes(const Tree& list) {
  std::vector<Type> types;
  for (const Tree& type : list) types.push_back(ReadType(type));
  return types;
}

// The members of a nested value may leave out their type.
Literal ReadLiteral(const Tree& json, const Type* known = nullptr) {
  Literal literal{.type = json.contains("type") || known == nullptr ? ReadType(json.at("type"))
                                                                    : *known};
  const Type& type = literal.type;
  const Tree& value = Member(json, "value");
  if (value.is_null()) return literal;
  if (type.nested() && type.id != "MAP") {
    std::vector<Literal> items;
    for (const Tree& item : value.at("children")) {
      const size_t member = std::min(items.size(), type.members.size() - 1);
      items.push_back(ReadLiteral(item, &type.members[member]));
    }
    literal.value = std::move(items);
  } else if (type.floating()) {
    literal.value = value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
  } else if (value.is_boolean()) {
    literal.value = value.get<bool>();
  } else if (type.id == "VARCHAR" || type.id == "JSON") {
    literal.value = value.get<std::string>();
  } else if (type.numeric() || type.id == "DATE" || type.id == "TIMESTAMP" || type.zoned()) {
    literal.value = ReadInteger(value);
  } else {
    literal.value = Literal::Unread{value.dump()};
  }
  return literal;
}

// 2.0 has a constant where 1.5 casts a text to a time or an interval. This is such a text.
std::optional<std::string> FoldedText(const Tree& constant) {
  const Tree& value = Member(constant.at("value"), "value");
  if (!constant.contains("query_location_length") || value.is_null()) return std::nullopt;
  const Type type = ReadType(constant["value"].at("type"));
  if (type.id == "INTERVAL") {
    return fmt::format("{} months {} days {} microseconds", value.value("months", 0),
                       value.value("days", 0), value.value("micros", int64_t{0}));
  }
  if (type.id != "DATE" && type.id != "TIMESTAMP" && !type.zoned()) return std::nullopt;
  constexpr int kPlainDays = 700000;  // From 1970, within which a year has four digits.
  const __int128 time = ReadInteger(value) * (type.id == "DATE" ? kDay : 1);
  if (time < -kPlainDays * kDay || time > kPlainDays * kDay) return std::nullopt;
  const std::string text = FormatTimestamp(static_cast<Micros>(time));
  return type.id == "DATE" ? text.substr(0, std::string_view("2000-01-01").size()) : text;
}

std::optional<Op> OpOf(const std::string& type) {
  static const std::map<std::string, Op> kOps = {
      {"COMPARE_EQUAL", Op::kEqual},
      {"COMPARE_NOTEQUAL", Op::kNotEqual},
      {"COMPARE_LESSTHAN", Op::kLess},
      {"COMPARE_LESSTHANOREQUALTO", Op::kLessOrEqual},
      {"COMPARE_GREATERTHAN", Op::kGreater},
      {"COMPARE_GREATERTHANOREQUALTO", Op::kGreaterOrEqual},
      {"COMPARE_DISTINCT_FROM", Op::kDistinct},
      {"COMPARE_NOT_DISTINCT_FROM", Op::kNotDistinct},
      {"COMPARE_IN", Op::kIn},
      {"COMPARE_NOT_IN", Op::kNotIn},
      {"CONJUNCTION_AND", Op::kAnd},
      {"CONJUNCTION_OR", Op::kOr},
      {"OPERATOR_NOT", Op::kNot},
      {"OPERATOR_IS_NULL", Op::kIsNull},
      {"OPERATOR_IS_NOT_NULL", Op::kIsNotNull},
      {"OPERATOR_COALESCE", Op::kCoalesce},
      {"OPERATOR_TRY", Op::kTry}};
  return Look(kOps, type);
}

std::string FunctionName(const Tree& call) {
  const Tree& path = Member(Member(call, "qname"), "path");
  return path.empty() ? TextOf(call, "name") : path.back().get<std::string>();
}

Expr Test(Op op, Expr left, Expr right) {
  Expr test{.kind = Expr::Kind::kOperator, .type = {.id = "BOOLEAN"}, .op = op};
  test.args.push_back(std::move(left));
  test.args.push_back(std::move(right));
  return test;
}

// The first column of each of DuckDB's numbered bindings.
using Bindings = std::map<uint64_t, ColumnId>;

// Reads the expressions that stand over one list of columns.
class ExprReader {
 public:
  // `columns` is null in a lambda's body.
  ExprReader(const std::vector<ColumnId>* columns, const Bindings& bindings)
      : columns_(columns), bindings_(bindings) {}

  Expr Read(const Tree& json) const {
    Expr expression = ReadBare(json);
    if (json.contains("return_type")) expression.type = ReadType(json["return_type"]);
    expression.alias = TextOf(json, "alias");
    expression.location = LocationOf(json);
    return expression;
  }

  std::vector<Expr> ReadAll(const Tree& list) const {
    std::vector<Expr> expressions;
    for (const Tree& json : list) expressions.push_back(Read(json));
    return expressions;
  }

  std::optional<Expr> ReadOptional(const Tree& parent, const char* key) const {
    const Tree& json = Member(parent, key);
    return json.is_object() ? std::optional(Read(json)) : std::nullopt;
  }

  std::vector<Ordering> ReadOrder(const Tree& list) const {
    std::vector<Ordering> order;
    for (const Tree& term : list) {
      order.push_back({.value = Read(term.at("expression")),
                       .descending = term.at("type") == "DESCENDING",
                       .nulls_first = TextOf(term, "null_order").ends_with("FIRST")});
    }
    return order;
  }

 private:
  using Kind = Expr::Kind;

  Expr ReadBare(const Tree& json) const {
    const std::string kind = json.at("expression_class");
    if (kind == "BOUND_REF") {
      const int index = json.at("index");
      if (columns_ == nullptr) return {.kind = Kind::kLambdaSlot, .column = {.index = index}};
      return {.kind = Kind::kColumn, .column = columns_->at(index)};
    }
    // What stands under a table function is left with its bindings.
    if (kind == "BOUND_COLUMN_REF") {
      ColumnId column = bindings_.at(json.at("binding").at("table_index"));
      column.index += json["binding"].at("column_index").get<int>();
      return {.kind = Kind::kColumn, .column = column};
    }
    if (kind == "BOUND_CONSTANT") {
      if (const std::optional<std::string> text = FoldedText(json)) {
        const Type varchar{.id = "VARCHAR"};
        return {.kind = Kind::kCast,
                .type = ReadType(json["value"].at("type")),
                .args = {{.kind = Kind::kConstant, .type = varchar, .literal = {varchar, *text}}}};
      }
      Literal literal = ReadLiteral(json.at("value"));
      return {.kind = Kind::kConstant, .type = literal.type, .literal = literal};
    }
    if (kind == "BOUND_CASE") return ReadCase(json);
    if (kind == "BOUND_AGGREGATE") return ReadCall(json, Kind::kAggregate);
    if (kind == "BOUND_WINDOW") return ReadCall(json, Kind::kWindow);
    // In 2.0 casts and comparisons are calls, which only their type tells from others.
    const bool call = kind == "BOUND_FUNCTION";
    const Tree& flags = call ? Member(json, "function_data") : json;
    const auto operand = [&](const char* key, size_t place) {
      return Read(call ? json.at("children").at(place) : json.at(key));
    };
    const std::string type = json.at("type");
    if (type == "OPERATOR_CAST") {
      Expr cast{.kind = Kind::kCast, .try_cast = IsSet(flags, "try_cast")};
      cast.args.push_back(operand("child", 0));
      return cast;
    }
    if (type == "COMPARE_BETWEEN") {
      const Expr input = operand("input", 0);
      return Test(Op::kAnd,
                  Test(IsSet(flags, "lower_inclusive") ? Op::kGreaterOrEqual : Op::kGreater, input,
                       operand("lower", 1)),
                  Test(IsSet(flags, "upper_inclusive") ? Op::kLessOrEqual : Op::kLess, input,
                       operand("upper", 2)));
    }
    const std::optional<Op> op = OpOf(type);
    if (call && !op) return ReadCall(json, Kind::kFunction);
    if (op && json.contains("left")) return Test(*op, Read(json["left"]), Read(json.at("right")));
    if (!json.contains("children")) throw Unknown{Lower(kind)};
    return {.kind = op ? Kind::kOperator : Kind::kOpaque,
            .type = {.id = "BOOLEAN"},
            .args = ReadAll(json["children"]),
            .op = op.value_or(Op::kEqual),
            .name = op ? "" : TextOf(json, "type")};
  }

  Expr ReadCase(const Tree& json) const {
    Expr expression{.kind = Kind::kCase};
    for (const Tree& check : json.at("case_checks")) {
      expression.args.push_back(Read(check.at("when_expr")));
      expression.args.push_back(Read(check.at("then_expr")));
    }
    expression.args.push_back(Read(json.at("else_expr")));
    return expression;
  }

  FrameEdge ReadEdge(const Tree& call, const char* side, const char* offset) const {
    using Edge = FrameEdge;
    const std::string word = TextOf(call, side);
    const auto says = [&](const char* part) { return word.find(part) != std::string::npos; };
    return {.kind = word.empty() || says("UNBOUNDED") ? Edge::Kind::kUnbounded
                    : says("CURRENT")                 ? Edge::Kind::kCurrentRow
                    : says("PRECEDING")               ? Edge::Kind::kPreceding
                                                      : Edge::Kind::kFollowing,
            .unit = says("RANGE")    ? Edge::Unit::kRange
                    : says("GROUPS") ? Edge::Unit::kGroups
                                     : Edge::Unit::kRows,
            .offset = ReadOptional(call, offset)};
  }

  Expr ReadCall(const Tree& json, Kind kind) const {
    const Tree& data = Member(json, "function_data");
    const ExprReader inner(nullptr, bindings_);
    const std::string exclusion = TextOf(json, "exclude_clause");
    CallOptions options{
        .parameters = ReadTypes(Member(json, "arguments")),
        .distinct = IsSet(json, "distinct") || TextOf(json, "aggregate_type") == "DISTINCT",
        .filter = ReadOptional(json, kind == Kind::kWindow ? "filters" : "filter"),
        .argument_order =
            ReadOrder(kind == Kind::kWindow ? Member(json, "arg_orders")
                                            : Member(Member(json, "order_bys"), "orders")),
        .partition_by = ReadAll(Member(json, "partitions")),
        .order_by = ReadOrder(Member(json, "orders")),
        .start = ReadEdge(json, "start", "start_expr"),
        .end = ReadEdge(json, "end", "end_expr"),
        .excludes = !exclusion.empty() && exclusion != "NO_OTHER",
        .ignore_nulls = IsSet(json, "ignore_nulls"),
        .offset = ReadOptional(json, "offset_expr"),
        .fallback = ReadOptional(json, "default_expr"),
        .lambda = inner.ReadOptional(data, "lambda_expr"),
        .lambda_takes_index = IsSet(data, "has_index"),
        .list_aggregate = inner.ReadOptional(Member(data, "bind_data"), "aggr_expr"),
        .separator = TextOf(data, "separator"),
        .descending = IsSet(data, "desc"),
        .settings = data.is_null() ? "" : data.dump()};
    for (const Tree& quantile : Member(data, "quantiles")) {
      options.quantiles.push_back(ReadLiteral(quantile));
    }
    std::string name = Lower(FunctionName(json));
    if (name.empty() && kind != Kind::kWindow) throw Unknown{"function"};
    if (name.empty()) name = Lower(ReplaceAll(TextOf(json, "type"), "WINDOW_", ""));
    // 2.0 also lists as arguments what 1.5 has only among the options.
    std::vector<Expr> args;
    for (const Tree& child : Member(json, "children")) {
      if (TextOf(child, "expression_class") != "BOUND_LAMBDA") args.push_back(Read(child));
    }
    const bool shifts = kind == Kind::kWindow && (name == "lead" || name == "lag");
    if (shifts && args.size() > 1) options.offset = args[1];
    if (shifts && args.size() > 2) options.fallback = args[2];
    if (shifts || data.contains("separator") || data.contains("quantiles")) {
      args.resize(std::min<size_t>(args.size(), 1));
    }
    return {.kind = kind,
            .args = std::move(args),
            .name = std::move(name),
            .options = std::make_shared<const CallOptions>(std::move(options))};
  }

  const std::vector<ColumnId>* columns_;
  const Bindings& bindings_;
};

std::vector<Type> TypesOf(const std::vector<Expr>& expressions) {
  std::vector<Type> types;
  types.reserve(expressions.size());
  for (const Expr& expression : expressions) types.push_back(expression.type);
  return types;
}

class PlanReader {
 public:
  Plan Finish(const Tree& root) {
    plan_.root = Visit(root);
    return std::move(plan_);
  }

 private:
  RelId Visit(const Tree& node) {
    static const std::map<std::string, RelId (PlanReader::*)(const Tree&)> kOperators = {
        {"GET", &PlanReader::ReadGet},
        {"DUMMY_SCAN", &PlanReader::ReadValues},
        {"EXPRESSION_GET", &PlanReader::ReadValues},
        {"PROJECTION", &PlanReader::ReadProject},
        {"FILTER", &PlanReader::ReadFilter},
        {"AGGREGATE_AND_GROUP_BY", &PlanReader::ReadAggregate},
        {"WINDOW", &PlanReader::ReadWindow},
        {"UNNEST", &PlanReader::ReadUnnest},
        {"ORDER_BY", &PlanReader::ReadSort},
        {"LIMIT", &PlanReader::ReadLimit},
        {"SAMPLE", &PlanReader::ReadSample},
        {"DISTINCT", &PlanReader::ReadDistinct},
        {"UNION", &PlanReader::ReadSetOperation},
        {"EXCEPT", &PlanReader::ReadSetOperation},
        {"INTERSECT", &PlanReader::ReadSetOperation},
        {"CROSS_PRODUCT", &PlanReader::ReadJoin},
        {"COMPARISON_JOIN", &PlanReader::ReadJoin},
        {"ANY_JOIN", &PlanReader::ReadJoin},
        {"ASOF_JOIN", &PlanReader::ReadJoin},
        {"POSITIONAL_JOIN", &PlanReader::ReadJoin},
        {"DELIM_JOIN", &PlanReader::ReadJoin},
        {"DELIM_GET", &PlanReader::ReadOuterValues},
        {"MATERIALIZED_CTE", &PlanReader::ReadWith},
        {"RECURSIVE_CTE", &PlanReader::ReadRecursive},
        {"CTE_REF", &PlanReader::ReadReuse}};
    const std::string type = ReplaceAll(TextOf(node, "type"), "LOGICAL_", "");
    const auto read = Look(kOperators, type);
    if (!read) throw Unknown{Lower(ReplaceAll(type, "_", " "))};
    for (const char* key : {"left_projection_map", "right_projection_map"}) {
      if (!Member(node, key).empty()) throw Unknown{"projection map"};
    }
    return (this->**read)(node);
  }

  std::vector<RelId> Inputs(const Tree& node) {
    std::vector<RelId> inputs;
    for (const Tree& child : Member(node, "children")) inputs.push_back(Visit(child));
    return inputs;
  }

  RelId Input(const Tree& node) { return Visit(node.at("children").at(0)); }
  ExprReader Over(RelId input) const { return {&plan_[input].columns, bindings_}; }

  // The columns that it makes follow those in `rel.columns`.
  RelId Add(Rel rel, const Tree& binding = {}) {
    const auto id = static_cast<RelId>(plan_.rels.size());
    for (int i = 0; i < std::ssize(rel.made); ++i) rel.columns.push_back({id, i});
    plan_.rels.push_back(std::move(rel));
    if (binding.is_number()) bindings_[binding] = {id, 0};
    return id;
  }

  RelId Passing(decltype(Rel::op) op, RelId input, std::vector<Type> added = {},
                const Tree& binding = {}) {
    return Add({std::move(op), {input}, plan_[input].columns, std::move(added)}, binding);
  }

  std::vector<Type> TypesGiven(RelId rel) const {
    std::vector<Type> types;
    for (const ColumnId column : plan_[rel].columns) types.push_back(plan_.TypeOf(column));
    return types;
  }

  RelId ReadGet(const Tree& node) {
    Rel rel{.inputs = Inputs(node)};
    const Tree& types = node.at("returned_types");
    std::vector<int> places;
    for (const Tree& column : node.at("column_indexes")) {
      const uint64_t place = column.at("index");
      places.push_back(place < types.size() ? static_cast<int>(place) : -1);
      rel.made.push_back(place < types.size() ? ReadType(types[place]) : Type{.id = "BIGINT"});
    }
    const std::string function = FunctionName(node);
    if (function.empty()) throw Unknown{"scan"};
    if (function == "seq_scan") {
      const Tree& data = node.at("function_data");
      Read read{.table = {TextOf(data, "schema"), TextOf(data, "table")}};
      for (const int place : places) {
        read.columns.push_back(
            {place, place < 0 ? "" : node.at("names")[place].get<std::string>()});
      }
      rel.op = std::move(read);
      return Add(std::move(rel), node.at("table_index"));
    }
    Generate generate{.function = function,
                      .results = std::move(places),
                      .result_count = static_cast<int>(types.size())};
    for (const Tree& value : Member(node, "parameters")) {
      generate.constants.push_back(ReadLiteral(value));
    }
    for (const Tree& place : Member(node, "projected_input")) {
      generate.passed.push_back(plan_[rel.inputs.at(0)].columns.at(place));
    }
    rel.op = generate;
    const RelId id = Add(std::move(rel), node.at("table_index"));
    Append(plan_.rels.back().columns, generate.passed);
    return id;
  }

  RelId ReadValues(const Tree& node) {
    if (!node.contains("expr_types")) {
      const Type integer{.id = "INTEGER"};
      const Expr zero{
          .kind = Expr::Kind::kConstant, .type = integer, .literal = {integer, __int128{0}}};
      return Add({.op = Values{{{zero}}}, .made = {integer}}, node.at("table_index"));
    }
    const RelId input = Input(node);
    Values values;
    for (const Tree& row : node.at("expressions")) values.rows.push_back(Over(input).ReadAll(row));
    Rel rel{.op = std::move(values), .made = ReadTypes(node["expr_types"])};
    // With a subquery or an outer column among them, they are computed over an input.
    if (plan_[input].As<Values>() == nullptr) {
      rel.op = Opaque{"its VALUES read other rows"};
      rel.inputs = {input};
    }
    return Add(std::move(rel), node.at("table_index"));
  }

  RelId ReadProject(const Tree& node) {
    const RelId input = Input(node);
    Project project{Over(input).ReadAll(node.at("expressions"))};
    std::vector<Type> made = TypesOf(project.items);
    return Add({std::move(project), {input}, {}, std::move(made)}, node.at("table_index"));
  }

  RelId ReadFilter(const Tree& node) {
    const RelId input = Input(node);
    Filter filter{Over(input).ReadAll(node.at("expressions"))};
    // The filter that stands for a correlated subquery's LIMIT leaves out the row number.
    std::vector<ColumnId> kept;
    for (const Tree& place : Member(node, "projection_map")) {
      kept.push_back(plan_[input].columns.at(place));
    }
    return Add({std::move(filter), {input}, kept.empty() ? plan_[input].columns : kept});
  }

  RelId ReadAggregate(const Tree& node) {
    const RelId input = Input(node);
    Aggregate aggregate{.groups = Over(input).ReadAll(Member(node, "groups")),
                        .calls = Over(input).ReadAll(Member(node, "expressions"))};
    for (const Tree& set : Member(node, "grouping_sets")) aggregate.sets.push_back(set);
    if (aggregate.sets.size() == 1 && aggregate.sets[0].size() == aggregate.groups.size()) {
      aggregate.sets.clear();
    }
    std::vector<Type> made = TypesOf(aggregate.groups);
    const auto groups = static_cast<int>(made.size());
    Append(made, TypesOf(aggregate.calls));
    const auto results = static_cast<int>(made.size());
    for (const Tree& places : Member(node, "grouping_functions")) {
      aggregate.groupings.push_back(places);
      made.push_back({.id = "BIGINT"});
    }
    const RelId id =
        Add({std::move(aggregate), {input}, {}, std::move(made)}, node.at("group_index"));
    bindings_[node.at("aggregate_index")] = {id, groups};
    bindings_[node.at("groupings_index")] = {id, results};
    return id;
  }

  RelId ReadWindow(const Tree& node) {
    const RelId input = Input(node);
    Window window{Over(input).ReadAll(node.at("expressions"))};
    std::vector<Type> made = TypesOf(window.calls);
    return Passing(std::move(window), input, std::move(made), node.at("window_index"));
  }

  RelId ReadUnnest(const Tree& node) {
    const RelId input = Input(node);
    Unnest unnest;
    std::vector<Type> made;
    for (const Tree& call : node.at("expressions")) {
      unnest.lists.push_back(Over(input).Read(call.at("child")));
      made.push_back(ReadType(call.at("return_type")));
    }
    return Passing(std::move(unnest), input, std::move(made), node.at("unnest_index"));
  }

  RelId ReadSort(const Tree& node) {
    const RelId input = Input(node);
    return Passing(Sort{Over(input).ReadOrder(node.at("orders"))}, input);
  }

  RelId ReadLimit(const Tree& node) {
    const RelId input = Input(node);
    Limit limit;
    for (auto [key, count] :
         {std::pair{"limit_val", &limit.limit}, {"offset_val", &limit.offset}}) {
      const std::string type = TextOf(node.at(key), "type");
      if (type == "CONSTANT_VALUE") {
        *count = node[key].at("constant_integer").get<int64_t>();
      } else if (type != "UNSET") {
        return Passing(Opaque{"its LIMIT is not a number"}, input);
      }
    }
    return Passing(limit, input);
  }

  RelId ReadSample(const Tree& node) { return Passing(Opaque{"it takes a sample"}, Input(node)); }

  RelId ReadDistinct(const Tree& node) {
    const RelId input = Input(node);
    return Passing(Distinct{Over(input).ReadAll(node.at("distinct_targets")),
                            Over(input).ReadOrder(Member(Member(node, "order_by"), "orders"))},
                   input);
  }

  RelId ReadSetOperation(const Tree& node) {
    using Kind = SetOperation::Kind;
    const std::string type = TextOf(node, "type");
    const SetOperation operation{.kind = type == "LOGICAL_UNION"    ? Kind::kUnion
                                         : type == "LOGICAL_EXCEPT" ? Kind::kExcept
                                                                    : Kind::kIntersect,
                                 .all = node.value("setop_all", true)};
    const std::vector<RelId> inputs = Inputs(node);
    std::vector<Type> made = TypesGiven(inputs.at(0));
    for (const RelId input : inputs) {
      const std::vector<Type> types = TypesGiven(input);
      // A collation on one side holds for the result, though no cast shows it.
      for (size_t i = 0; i < made.size(); ++i) {
        if (!EqualMeansSame(types.at(i))) made[i] = types[i];
      }
    }
    return Add({operation, inputs, {}, std::move(made)}, node.at("table_index"));
  }

  // DuckDB numbers the outer rows of a subquery that reads a list or a struct of theirs.
  void NoteRowTags(RelId left) {
    auto* window = std::get_if<Window>(&plan_.rels.at(left).op);
    if (window == nullptr || window->calls.size() != 1) return;
    const Expr& call = window->calls[0];
    window->tags_rows = call.Calls("row_number") && !call.location &&
                        (call.alias == "delim_index" || call.alias == "limit_rownum");
  }

  RelId ReadJoin(const Tree& node) {
    using Kind = Join::Kind;
    static const std::map<std::string, Kind> kKinds = {
        {"", Kind::kInner},       {"INNER", Kind::kInner}, {"LEFT", Kind::kLeft},
        {"RIGHT", Kind::kRight},  {"FULL", Kind::kFull},   {"OUTER", Kind::kFull},
        {"SEMI", Kind::kSemi},    {"ANTI", Kind::kAnti},   {"MARK", Kind::kMark},
        {"SINGLE", Kind::kSingle}};
    const std::string type = TextOf(node, "type");
    const std::optional<Kind> kind = Look(kKinds, TextOf(node, "join_type"));
    if (!kind || IsSet(node, "delim_flipped")) throw Unknown{"join"};
    Join join{.kind = *kind,
              .pairing = type == "LOGICAL_ASOF_JOIN"         ? Join::Pairing::kNearest
                         : type == "LOGICAL_POSITIONAL_JOIN" ? Join::Pairing::kByPosition
                                                             : Join::Pairing::kEveryMatch,
              .correlated = type == "LOGICAL_DELIM_JOIN"};
    const RelId left = Input(node);
    if (join.correlated) {
      NoteRowTags(left);
      outers_.push_back({left, Over(left).ReadAll(node.at("duplicate_eliminated_columns"))});
    }
    const RelId right = Visit(node["children"].at(1));
    if (join.correlated) outers_.pop_back();

    std::vector<ColumnId> both = plan_[left].columns;
    Append(both, plan_[right].columns);
    const ExprReader over_both(&both, bindings_);
    std::vector<Expr> others;
    for (const Tree& each : Member(node, "conditions")) {
      if (const std::optional<Op> op = OpOf(TextOf(each, "comparison"))) {
        join.comparisons.push_back(
            Test(*op, Over(left).Read(each.at("left")), Over(right).Read(each.at("right"))));
      } else {
        others.push_back(over_both.Read(each.at("left")));
      }
    }
    for (const char* key : {"condition", "predicate"}) {
      if (Member(node, key).is_object()) others.push_back(over_both.Read(node[key]));
    }
    for (Expr& other : others) {
      join.condition = join.condition ? Test(Op::kAnd, *std::move(join.condition), std::move(other))
                                      : std::move(other);
    }
    const bool mark = *kind == Kind::kMark;
    if (mark || *kind == Kind::kSemi || *kind == Kind::kAnti) both = plan_[left].columns;
    return Add({std::move(join), {left, right}, both, std::vector<Type>(mark ? 1 : 0, {"BOOLEAN"})},
               mark ? node.at("mark_index") : Tree());
  }

  RelId ReadOuterValues(const Tree& node) {
    std::vector<Type> made = ReadTypes(node.at("chunk_types"));
    if (outers_.empty() || outers_.back().values.size() != made.size()) throw Unknown{"subquery"};
    return Add({.op = outers_.back(), .made = std::move(made)}, node.at("table_index"));
  }

  RelId ReadWith(const Tree& node) {
    const RelId query = Input(node);
    with_queries_[node.at("table_index")] = query;
    return Visit(node["children"].at(1));
  }

  RelId ReadRecursive(const Tree& node) {
    const std::vector<RelId> inputs = Inputs(node);
    return Add({Opaque{"it is recursive"}, inputs, {}, TypesGiven(inputs.at(0))},
               node.at("table_index"));
  }

  RelId ReadReuse(const Tree& node) {
    Rel rel{.op = Opaque{"it is recursive"}, .made = ReadTypes(node.at("chunk_types"))};
    if (const auto query = with_queries_.find(node.at("cte_index")); query != with_queries_.end()) {
      if (plan_[query->second].columns.size() != rel.made.size()) throw Unknown{"WITH query"};
      rel.op = Reuse{};
      rel.inputs = {query->second};
    }
    return Add(std::move(rel), node.at("table_index"));
  }

  Plan plan_;
  Bindings bindings_;
  std::map<uint64_t, RelId> with_queries_;
  std::vector<OuterValues> outers_;  // Of the correlated joins whose right side is being read.
};

Plan UnknownPlan(std::string why) { return {.rels = {{.op = Opaque{std::move(why)}}}}; }

}  // namespace

Plan Bind(sql::Frontend& frontend, const std::string& query) {
  const std::optional<Tree> tree = Ask(frontend, "json_serialize_plan", query, kMaxPlanDepth);
  if (!tree) return UnknownPlan("its plan is nested too deeply");
  const Tree& answer = *tree;
  if (IsSet(answer, "error")) {
    // It binds, but DuckDB cannot write its plan down, as with read_csv.
    if (HasName({"not implemented", "serialization", "internal"}, TextOf(answer, "error_type"))) {
      return UnknownPlan("DuckDB does not show its plan");
    }
    throw Error(ErrorKind::kSql, TextOf(answer, "error_message"));
  }
  const auto not_understood = [](const std::string& what) {
    return UnknownPlan(fmt::format("its {} is not understood", what));
  };
  try {
    return PlanReader().Finish(answer.at("plans").at(0));
  } catch (const Unknown& unknown) {
    return not_understood(unknown.why);
  } catch (const Tree::exception&) {
    return not_understood("plan");
  } catch (const std::out_of_range&) {
    return not_understood("plan");
  }
}

}  // namespace bound
}  // namespace cupel
