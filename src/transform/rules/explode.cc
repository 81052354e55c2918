#include "transform/rules/explode.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "project/yaml.h"
#include "sql/compose.h"
#include "table/provenance.h"

namespace cupel {
namespace {

// Anything but an array is one element, so that no value is lost.
std::string ElementsOfJson(const std::string& json) {
  return fmt::format(
      "CASE WHEN {0} IS NULL OR {0} = 'null' THEN CAST([] AS VARCHAR[]) "
      "WHEN starts_with(ltrim({0}), '[') AND json_valid({0}) THEN json_extract_string({0}, '$[*]') "
      "ELSE [{0}] END",
      json);
}

}  // namespace

std::string ExplodeRows(const Explode& explode, duck::Session& session, RowSource& source,
                        RowLayers& layers, RowQuery& query) {
  const std::vector<std::string> names = Schema{.fields = source.columns}.Names();
  for (const std::string& name : {explode.element, std::string(kItemColumn)}) {
    if (!HasName(names, name)) continue;
    FailAt(explode.list.origin,
           fmt::format("explode adds \"{}\", which the input has already", name),
           name == kItemColumn ? "rename that column in a view, or explode in `sql:` with unnest()"
                               : "give the element another name");
  }
  const RowScope scope(source.alias, names, source.json_columns);
  const Snippet list =
      scope.Resolve(session, ParseUserExpression(session, explode.list, "explode"));
  const std::vector<std::string> read = NamesMentioned(list.tree);
  Append(query.names_read, read);
  Append(query.names_at_stake, read);
  std::vector<std::string> parent = {"*"};
  for (const std::string& name : read) {
    const auto carried = std::ranges::find(scope.columns(), name, &InputColumn::carried);
    if (carried != scope.columns().end()) parent.push_back(As(QuoteName(carried->name), name));
  }
  layers.Push(parent, "parent");
  std::string type;
  try {
    type = session.Describe(Select({"(\n" + list.text + "\n)"}, layers.Top())).at(0).type;
  } catch (const Error& error) {
    FailInSql(error, explode.list, "explode", names);
  }
  const bool json = type == "VARCHAR" || type == "JSON";
  if (!json && !type.ends_with(']')) {
    FailAt(explode.list.origin, fmt::format("explode needs a list, and this is {}", type),
           "for a map, explode map_entries(…); for text with commas, string_split(…, ',')");
  }
  std::string elements = "(\n" + list.text + "\n)";
  if (json) elements = ElementsOfJson("CAST(" + elements + " AS VARCHAR)");
  // An unreadable line has no list, and must still reach the quarantine.
  if (source.is_bronze && HasName(names, kProblemColumn)) {
    elements =
        fmt::format("CASE WHEN {} IS NULL THEN {} ELSE [NULL] END", kProblemColumn, elements);
  }
  const std::string held = QuoteName(Inner("elements"));
  layers.Push({"*", As(elements, Inner("elements"))}, "parent");
  layers.Push({"*", As(fmt::format("unnest(range(len({})))", held), kItemColumn)}, "listed");
  layers.Push({"*", As(fmt::format("{}[{} + 1]", held, kItemColumn), explode.element)}, "placed");
  query.elements = {.before = query.before, .after = query.after};
  source.columns.push_back({.name = explode.element});
  source.columns.push_back({.name = kItemColumn, .type = {.id = TypeId::kLong}});
  if (json) source.json_columns.push_back({.name = explode.element});
  return list.tree.kind == syntax::Node::Kind::kColumn ? list.tree.name.at(0) : "";
}

}  // namespace cupel
