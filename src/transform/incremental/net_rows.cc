#include "transform/incremental/net_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "sql/compose.h"
#include "transform/rules/row_scope.h"

namespace cupel {
namespace {

constexpr size_t kMostLocators = 2;

bool IsFloating(const Type& type) {
  return type.id == TypeId::kFloat || type.id == TypeId::kDouble;
}

// Expressions that are all equal just when two rows are the same. -0.0 equals 0.0, but is not it.
std::vector<std::string> Identity(const std::vector<Field>& columns) {
  std::vector<std::string> terms;
  for (const Field& field : columns) {
    const std::string value = "r." + QuoteName(field.name);
    terms.push_back(value);
    if (!IsFloating(field.type)) continue;
    terms.push_back(fmt::format("CASE WHEN {0} = 0 THEN atan2({0}, -1) < 0 END", value));
  }
  return terms;
}

// `copies` is an aggregate over the rows of `like` that are of one kind.
std::string Copies(const std::string& rows, const std::string& like, const std::string& copies,
                   const std::vector<Field>& columns, const std::vector<std::string>& wanted) {
  const std::vector<std::string> identity = Identity(columns);
  std::vector<std::string> items = {As(copies, Inner("copies")),
                                    As("row_number() OVER ()", Inner("kind"))};
  std::vector<std::string> matches;
  for (const std::string& term : identity) {
    const std::string name = Inner(std::to_string(matches.size()));
    items.push_back(As(term, name));
    matches.push_back(fmt::format("{} IS NOT DISTINCT FROM kinds.{}", term, QuoteName(name)));
  }
  const std::string kinds = Select(items, like + " AS r") + "\nGROUP BY " + Join(identity, ", ");
  return Select(Quoted(wanted, "r"), fmt::format("{} AS r\nJOIN {} ON {}", rows,
                                                 Named(kinds, "kinds"), Join(matches, " AND "))) +
         fmt::format("\nQUALIFY row_number() OVER (PARTITION BY kinds.{}) <= kinds.{}",
                     QuoteName(Inner("kind")), QuoteName(Inner("copies")));
}

}  // namespace

NetRows Net(const std::string& gone, const std::string& came, const std::vector<Field>& columns,
            Engine& engine) {
  if (gone.empty() || came.empty()) {
    const auto count = [&](const std::string& rows) {
      return rows.empty() ? 0
                          : engine.Fetch("SELECT count(*) FROM " + rows + " AS r").Integer(0, 0);
    };
    return {gone, came, count(gone), count(came)};
  }
  const std::vector<std::string> names = Schema{.fields = columns}.Names();
  const std::string weight = QuoteName(Inner("weight"));
  const auto weighed = [&](const std::string& rows, const char* sign) {
    std::vector<std::string> items = Quoted(names);
    items.push_back(fmt::format("{} AS {}", sign, weight));
    return Select(items, rows + " AS part");
  };
  std::vector<std::string> items = Quoted(names, "r");
  items.push_back(fmt::format("CAST(sum(r.{0}) AS BIGINT) AS {0}", weight));
  const std::string net = engine.Stage(
      Select(items, Named(weighed(gone, "-1") + "\nUNION ALL\n" + weighed(came, "1"), "r")) +
      fmt::format("\nGROUP BY {}\nHAVING sum(r.{}) <> 0", Join(Identity(columns), ", "), weight));
  const Rows counts = engine.Fetch(fmt::format(
      "SELECT coalesce(sum(greatest(-{0}, 0)), 0), coalesce(sum(greatest({0}, 0)), 0),\n"
      "  coalesce(max(abs({0})), 0)\nFROM {1} AS net",
      weight, net));
  const auto side = [&](const std::string& rows, int sign) {
    const auto kinds = [&](const char* compared) {
      return fmt::format("(FROM {} AS net WHERE {} * {} {} 1)", net, weight, sign, compared);
    };
    const std::string single = Select(Quoted(names), kinds("=") + " AS side");
    if (counts.Integer(0, 2) <= 1) return "(" + single + ")";
    const std::string repeated = engine.Stage(
        Copies(rows, kinds(">"), fmt::format("max(abs(r.{}))", weight), columns, names));
    return fmt::format("({}\nUNION ALL\nFROM {} AS repeated)", single, repeated);
  };
  return {side(gone, -1), side(came, 1), counts.Integer(0, 0), counts.Integer(0, 1)};
}

std::string RowsLike(const std::string& rows, const std::string& like,
                     const std::vector<Field>& columns, const std::vector<std::string>& wanted) {
  return Copies(rows, like, "count(*)", columns, wanted);
}

std::vector<Field> Locators(const std::string& rows, std::vector<Field> columns, Engine& engine) {
  std::erase_if(columns,
                [](const Field& field) { return field.type.nested() || IsFloating(field.type); });
  if (columns.size() < 2) return columns;
  std::vector<std::string> items;
  items.reserve(columns.size());
  for (const Field& field : columns)
    items.push_back("count(DISTINCT " + QuoteName(field.name) + ")");
  items.emplace_back("count(*)");
  const Rows counts =
      engine.Fetch(Select(items, Named("FROM " + rows + " AS r LIMIT 4000", "some")));
  std::map<std::string, int64_t> distinct;
  for (size_t i = 0; i < columns.size(); ++i) distinct[columns[i].name] = counts.Integer(0, i);
  std::ranges::stable_sort(columns, std::greater(),
                           [&](const Field& field) { return distinct.at(field.name); });
  const bool unique = distinct.at(columns[0].name) == counts.Integer(0, columns.size());
  columns.resize(unique ? 1 : kMostLocators);
  return columns;
}

}  // namespace cupel
