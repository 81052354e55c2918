#include "sql/dataflow.h"

#include <algorithm>
#include <map>

#include "base/lists.h"
#include "base/text.h"

namespace cupel::bound {
namespace {

// What one column is made of, a step down.
struct Recipe {
  std::vector<const Expr*> expressions;
  std::vector<ColumnId> columns;
};

Recipe RecipeOf(const Plan& plan, ColumnId column) {
  const Rel& rel = plan[column.rel];
  const auto place = static_cast<size_t>(column.index);
  Recipe recipe;
  if (const auto* values = rel.As<Values>()) {
    for (const std::vector<Expr>& row : values->rows) recipe.expressions.push_back(&row.at(place));
  } else if (rel.As<SetOperation>() != nullptr || rel.As<Reuse>() != nullptr) {
    for (const RelId input : rel.inputs) recipe.columns.push_back(plan[input].columns.at(place));
  } else if (const auto* generate = rel.As<Generate>();
             generate != nullptr && !rel.inputs.empty()) {
    const std::vector<ColumnId>& given = plan[rel.inputs[0]].columns;
    recipe.columns.assign(given.begin(), given.end() - std::ssize(generate->passed));
  } else if (rel.As<Opaque>() != nullptr) {
    for (const RelId input : rel.inputs) Append(recipe.columns, plan[input].columns);
  } else if (rel.As<Join>() != nullptr) {
    recipe.expressions = ExpressionsOf(rel);
  } else if (const auto* project = rel.As<Project>()) {
    recipe.expressions = {&project->items.at(place)};
  } else if (const std::vector<const Expr*> all = ExpressionsOf(rel); place < all.size()) {
    recipe.expressions = {all[place]};  // The others make a column of each expression too.
  }
  for (const Expr* expression : recipe.expressions)
    Append(recipe.columns, ColumnsRead(*expression));
  return recipe;
}

// Calls `visit` with each column of the plan, after those that it is made of.
void ForEachColumn(const Plan& plan, const std::function<void(ColumnId, const Recipe&)>& visit) {
  for (RelId id = 0; id < std::ssize(plan.rels); ++id) {
    for (int i = 0; i < std::ssize(plan[id].made); ++i) visit({id, i}, RecipeOf(plan, {id, i}));
  }
}

// The expressions and the columns that decide which rows a relation gives.
Recipe ChoosersOf(const Plan& plan, const Rel& rel) {
  Recipe choosers;
  const auto* operation = rel.As<SetOperation>();
  if (const auto* aggregate = rel.As<Aggregate>()) {
    for (const Expr& group : aggregate->groups) choosers.expressions.push_back(&group);
  } else if (rel.As<Generate>() != nullptr ||
             (operation != nullptr &&
              (!operation->all || operation->kind != SetOperation::Kind::kUnion))) {
    for (const RelId input : rel.inputs) Append(choosers.columns, plan[input].columns);
  } else if (rel.As<Limit>() != nullptr && plan[rel.inputs[0]].As<Sort>() != nullptr) {
    choosers.expressions = ExpressionsOf(plan[rel.inputs[0]]);
  } else if (rel.As<Filter>() != nullptr || rel.As<Join>() != nullptr ||
             rel.As<Distinct>() != nullptr || rel.As<Unnest>() != nullptr) {
    choosers.expressions = ExpressionsOf(rel);
  }
  for (const Expr* expression : choosers.expressions) {
    Append(choosers.columns, ColumnsRead(*expression));
  }
  return choosers;
}

}  // namespace

std::vector<std::set<TableColumn>> SourcesOf(const Plan& plan) {
  std::map<ColumnId, std::set<TableColumn>> sources;
  ForEachColumn(plan, [&](ColumnId column, const Recipe& recipe) {
    std::set<TableColumn>& own = sources[column];
    if (const auto* read = plan[column.rel].As<Read>()) {
      const Read::Column& stored = read->columns.at(column.index);
      if (stored.place >= 0) own.insert({read->table, stored.name});
    }
    for (const ColumnId part : recipe.columns)
      own.insert(sources[part].begin(), sources[part].end());
  });
  std::vector<std::set<TableColumn>> result;
  for (const ColumnId column : plan[plan.root].columns) result.push_back(sources[column]);
  return result;
}

std::vector<std::optional<TableColumn>> PassedColumns(const Plan& plan) {
  std::map<ColumnId, std::optional<TableColumn>> passed;
  ForEachColumn(plan, [&](ColumnId column, const Recipe& recipe) {
    const Rel& rel = plan[column.rel];
    if (const auto* read = rel.As<Read>()) {
      passed[column] = {read->table, read->columns.at(column.index).name};
      return;
    }
    const bool copies = rel.As<Reuse>() != nullptr || rel.As<SetOperation>() != nullptr ||
                        ((rel.As<Project>() != nullptr || rel.As<Aggregate>() != nullptr) &&
                         recipe.expressions.size() == 1 &&
                         WithoutIdleCasts(*recipe.expressions[0]).kind == Expr::Kind::kColumn);
    if (!copies || recipe.columns.empty()) return;
    const std::optional<TableColumn> first = passed[recipe.columns[0]];
    if (std::ranges::all_of(recipe.columns, [&](ColumnId each) { return passed[each] == first; })) {
      passed[column] = first;
    }
  });
  std::vector<std::optional<TableColumn>> columns;
  for (const ColumnId column : plan[plan.root].columns) columns.push_back(passed[column]);
  return columns;
}

Volatility FindVolatility(const Plan& plan, const std::vector<std::string>& volatile_inputs) {
  Volatility volatility;
  std::set<ColumnId> tainted;
  const auto varies = [&](const Recipe& recipe) {
    bool calls = false;
    for (const Expr* expression : recipe.expressions) {
      const std::string call = VolatileCall(*expression);
      calls = calls || !call.empty();
      if (volatility.call.empty()) volatility.call = call;
    }
    return calls ||
           std::ranges::any_of(recipe.columns, [&](ColumnId id) { return tainted.contains(id); });
  };
  ForEachColumn(plan, [&](ColumnId column, const Recipe& recipe) {
    const auto* read = plan[column.rel].As<Read>();
    if (varies(recipe) ||
        (read != nullptr && HasName(volatile_inputs, read->columns.at(column.index).name))) {
      tainted.insert(column);
    }
  });
  for (const Rel& rel : plan.rels) volatility.rows |= varies(ChoosersOf(plan, rel));
  for (const ColumnId column : plan[plan.root].columns) {
    volatility.columns.push_back(tainted.contains(column));
  }
  return volatility;
}

}  // namespace cupel::bound
