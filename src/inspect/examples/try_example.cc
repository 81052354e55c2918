#include "inspect/examples/try_example.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "engine/duckdb/types.h"
#include "inspect/examples/given.h"
#include "inspect/scratch_lakehouse.h"
#include "inspect/trace/fates.h"
#include "project/yaml.h"
#include "run/derive.h"
#include "sql/compose.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

using Lines = std::vector<std::string>;
using Cells = std::vector<Rows::Cell>;

// A table whose rows are given is not computed.
Project WithoutGiven(Project project, const Example& example) {
  std::erase_if(project.derived, [&](const DerivedTable& table) {
    return std::ranges::count(example.given, table.name, &Example::Table::name) > 0;
  });
  return project;
}

// Fractions are compared to twelve digits, as sums of them differ in the last.
std::string Comparable(const std::string& value, const Type& type) {
  const bool floating = type.id == TypeId::kFloat || type.id == TypeId::kDouble;
  return floating ? fmt::format("printf('%.12g', {})", value) : value;
}

// A value that is not of the column's type, or would be rounded to it, stays as it was written.
Rows::Cell AsStored(const Example::Cell& cell, const Type& type, Engines& engines) {
  const std::string text = CellSql(&cell);
  const std::string source = type.nested() ? "TRY_CAST(" + text + " AS JSON)" : text;
  const std::string value = fmt::format("TRY_CAST({} AS {})", source, duck::SqlType(type));
  const bool exact =
      type.id == TypeId::kInt || type.id == TypeId::kLong || type.id == TypeId::kDecimal;
  const Rows rows = engines.planner().session().Query(
      fmt::format("SELECT {} WHERE {}", Comparable(value, type),
                  exact ? fmt::format("CAST({} AS DOUBLE) = TRY_CAST({} AS DOUBLE)", value, text)
                        : value + " IS NOT NULL"));
  if (!rows.empty()) return rows.cells[0][0];
  return cell.kind == Example::Cell::Kind::kNull ? Rows::Cell() : cell.text;
}

std::string Show(const std::vector<std::string>& columns, const Cells& cells,
                 const Example::Row* named) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (named == nullptr || named->Find(columns[i]) != nullptr)
      parts.push_back(columns[i] + ": " + cells[i].value_or("null"));
  }
  return "{" + Join(parts, ", ") + "}";
}

// Gives each expected row an actual row of its own, moving earlier ones aside where it must.
bool Assign(size_t row, const std::vector<std::vector<size_t>>& fits,
            std::map<size_t, size_t>& taken, std::set<size_t>& tried) {
  return std::ranges::any_of(fits[row], [&](size_t actual) {
    if (!tried.insert(actual).second) return false;
    if (taken.contains(actual) && !Assign(taken[actual], fits, taken, tried)) return false;
    taken[actual] = row;
    return true;
  });
}

void CompareRows(const Example::Table& expected, DraftTables& tables, Engines& engines,
                 Lines& lines) {
  const TablePtr table = tables.Find(expected.name);
  const std::vector<std::string> columns =
      expected.columns.empty() ? table->schema().Names() : expected.columns;
  std::vector<std::string> items;
  for (const std::string& column : columns) {
    const Field* field = table->schema().Find(column);
    if (field == nullptr) {
      FailAt(expected.origin,
             fmt::format("{} has no column \"{}\"", expected.name.ToString(), column),
             DidYouMean(column, table->schema().Names()));
    }
    items.push_back(Comparable(QuoteName(column), field->type));
  }
  const Rows actual = engines.engine().Fetch(
      Select(items, RelationOf(engines.engine(), *table, table->PlanScan()) + " AS t") +
      " ORDER BY ALL");

  std::vector<std::vector<size_t>> fits;
  std::map<size_t, size_t> taken;
  Lines differences;
  for (const Example::Row& row : expected.rows) {
    Cells cells(columns.size());
    std::vector<size_t> named;
    for (size_t i = 0; i < columns.size(); ++i) {
      const Example::Cell* cell = row.Find(columns[i]);
      if (cell == nullptr) continue;
      cells[i] = AsStored(*cell, table->schema().Find(columns[i])->type, engines);
      named.push_back(i);
    }
    fits.emplace_back();
    for (size_t i = 0; i < actual.size(); ++i) {
      if (std::ranges::all_of(
              named, [&](size_t column) { return actual.cells[i][column] == cells[column]; }))
        fits.back().push_back(i);
    }
    std::set<size_t> tried;
    if (!Assign(fits.size() - 1, fits, taken, tried)) {
      differences.push_back(
          fmt::format("  - {}  (line {})", Show(columns, cells, &row), row.origin.line));
    }
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!taken.contains(i)) differences.push_back("  + " + Show(columns, actual.cells[i], nullptr));
  }
  if (differences.empty()) return;
  lines.push_back(expected.name.ToString() + ": - expected but missing, + found but not expected");
  Append(lines, differences);
}

std::string Show(const std::string& fate, const std::vector<std::string>& rules) {
  return rules.empty() ? fate : fate + " by " + Join(rules, ", ");
}

void CompareFates(const Example& example, const Example::Fates& expected, const Graph& graph,
                  DraftTables& tables, Engines& engines, Catalog& catalog, Lines& lines) {
  const DerivedTable* table = tables.project().FindDerived(expected.table);
  const auto given = table != nullptr && table->from && table->from->layer() == Layer::kBronze
                         ? std::ranges::find(example.given, *table->from, &Example::Table::name)
                         : example.given.end();
  if (given == example.given.end()) {
    FailAt(expected.origin, "fates are for a table whose `from:` is a given bronze table",
           "name its rows under `expect:`");
  }
  if (given->rows.size() != expected.rows.size()) {
    FailAt(expected.origin,
           fmt::format("there are {} fates for {} given rows", expected.rows.size(),
                       given->rows.size()),
           "list one fate for each row, in the same order");
  }
  std::vector<RowId> ids;
  for (size_t i = 0; i < given->rows.size(); ++i)
    ids.emplace_back(given - example.given.begin() + 1, i);
  if (table->explode) {
    FailAt(expected.origin, "a row that is exploded has a fate for each element",
           "name the rows of the table and of its quarantine under `expect:`");
  }
  const auto fates = FatesOf(*std::ranges::find(graph.derived, table, &TableNode::table), ids,
                             tables, engines, catalog);
  for (size_t i = 0; i < ids.size(); ++i) {
    const RowFate& found = fates.at(ids[i]).at(0);
    const std::vector<std::string> rules = expected.rows[i].rules.value_or(found.rules);
    if (found.fate == expected.rows[i].fate && std::ranges::is_permutation(rules, found.rules))
      continue;
    lines.push_back(
        fmt::format("{}: the row on line {} should be {}, but is {}", expected.table.ToString(),
                    given->rows[i].origin.line,
                    Show(expected.rows[i].fate, expected.rows[i].rules.value_or(Lines())),
                    Show(found.fate, found.rules)));
  }
}

// The tables to build: those that something is expected of, or all.
std::vector<std::string> Wanted(const Project& project, const Example& example) {
  std::vector<std::string> wanted;
  const auto add = [&](const TableName& name, const Origin& origin) {
    const DerivedTable* producer = ProducerOf(project, name);
    if (producer == nullptr)
      FailAt(origin, name.ToString() + " is not a table that this test computes");
    wanted.push_back(producer->name.ToString());
  };
  for (const Example::Table& table : example.expected) add(table.name, table.origin);
  for (const Example::Fates& fates : example.fates) add(fates.table, fates.origin);
  return wanted;
}

}  // namespace

std::set<TableName> TestedTables(const Project& project, const Example& example) {
  std::vector<std::string> wanted = Wanted(project, example);
  std::set<TableName> tables;
  for (const DerivedTable& table : WithoutGiven(project, example).derived) {
    const auto is_given = [&](const Example::Table& given) { return given.name == table.from; };
    if (wanted.empty() ? table.sql || std::ranges::any_of(example.given, is_given)
                       : HasName(wanted, table.name.ToString())) {
      tables.insert(table.name);
    }
  }
  return tables;
}

std::vector<std::string> TryExample(const Project& project, const Example& example, Warehouse* real,
                                    Context& context) {
  ScratchLakehouse scratch(WithoutGiven(project, example), context);
  DraftTables tables(*scratch);
  Engines engines(*scratch, EngineKind::kDuckDb, Method::kProof);
  LoadId load = 0;
  for (const Example::Table& given : example.given) {
    const TablePtr table = real != nullptr ? real->Find(given.name) : nullptr;
    WriteGiven(given, table.get(), ++load, tables, engines);
  }
  const Graph graph = OrderTables(tables, engines, Wanted(scratch->project(), example));
  for (const BronzeTable* table : graph.bronze) {
    if (tables.Find(table->name) || !example.failure.empty()) continue;
    FailAt({example.file}, "the test gives no rows for " + table->name.ToString(),
           "add that table under `given:`");
  }
  try {
    Derived derived;
    DeriveTables(graph, {.full = true}, tables, engines, derived);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kProject) {
      throw Error(error.kind(), fmt::format("{}: {}", example.file, error.what()),
                  Join({error.hint(),
                        "until a table is built, a test has only the columns that it gives: see "
                        "`defaults:` and `types:`"},
                       error.hint().empty() ? "" : "; "));
    }
    if (error.kind() != ErrorKind::kData) throw;
    if (!example.failure.empty() &&
        std::string_view(error.what()).find(example.failure) != std::string::npos)
      return {};
    return {fmt::format("the run fails: {}", error.what())};
  }
  if (!example.failure.empty())
    return {fmt::format("the run should fail with \"{}\", but does not", example.failure)};
  Lines lines;
  for (const Example::Fates& fates : example.fates)
    CompareFates(example, fates, graph, tables, engines, scratch->catalog(), lines);
  for (const Example::Table& table : example.expected) CompareRows(table, tables, engines, lines);
  return lines;
}

}  // namespace cupel
