// What the columns of a query's result stand for, and so which of its rows may be added up.
#pragma once

#include <functional>
#include <vector>

#include "sql/dataflow.h"

namespace cupel::bound {

// Each outweighs those before it, in an expression that mixes them.
enum class Meaning {
  kConstant,
  kStored,  // A value of a single row, of which no more is known.
  kGroup,   // What rows were grouped by.
  kRank,
  kSum,  // A sum or a count: those of several groups add up to that of them all.
  kLeast,
  kGreatest,
  kFigure,  // Any other measure, such as an average: there is no telling that of several groups.
};

// For each column of the result. `of_stored` gives that of a table's column.
std::vector<Meaning> MeaningsOf(const Plan& plan,
                                const std::function<Meaning(const TableColumn&)>& of_stored);

}  // namespace cupel::bound
