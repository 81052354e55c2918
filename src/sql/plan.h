// What a query means: DuckDB's bound plan, before any optimisation, as typed values. Subqueries
// have become joins. What is not understood is Opaque, and nothing may be concluded from it.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sql/expression.h"
#include "sql/frontend.h"
#include "table/table_name.h"

namespace cupel::bound {

// Makes one column for each of `columns`.
struct Read {
  struct Column {
    int place = -1;  // In the table. -1 for one that DuckDB reads only to count rows.
    std::string name;
  };
  TableName table;
  std::vector<Column> columns;
};

// With no FROM, a query reads one row of these.
struct Values {
  std::vector<std::vector<Expr>> rows;
};

// A table function, called once on `constants`, or else on each row of its input, whose first
// columns are the arguments. It makes the `results` that are used, and passes on `passed`.
struct Generate {
  std::string function;
  std::vector<Literal> constants;
  std::vector<int> results;  // Places among those that the function has; -1 as in Read.
  int result_count = 0;
  std::vector<ColumnId> passed;
};

struct Filter {
  std::vector<Expr> conditions;  // A row passes if all are TRUE.
};

struct Project {
  std::vector<Expr> items;
};

// Gives the columns of both sides. A semi or anti join gives the left's, and a mark join adds one.
struct Join {
  enum class Kind {
    kInner,
    kLeft,
    kRight,
    kFull,
    kSemi,
    kAnti,
    kMark,    // Whether the row has a match, with the NULLs of IN.
    kSingle,  // A left join that fails on a second match.
  };
  enum class Pairing { kEveryMatch, kNearest, kByPosition };  // The last two: ASOF, POSITIONAL.

  Kind kind = Kind::kInner;
  Pairing pairing = Pairing::kEveryMatch;
  std::vector<Expr> comparisons;  // Each of a value of the left side with one of the right.
  std::optional<Expr> condition;  // Any other.
  bool correlated = false;        // The right side is computed for each left row: see OuterValues.
};

// In a correlated subquery, the distinct values that it takes from the query around it. It makes
// one column for each of `values`, which are over the columns of the relation `outer`.
struct OuterValues {
  RelId outer = 0;
  std::vector<Expr> values;
};

// Makes the groups, then the calls, then one GROUPING() for each of `groupings`.
struct Aggregate {
  std::vector<Expr> groups;
  std::vector<Expr> calls;
  std::vector<std::vector<int>> sets;  // Places in `groups`. Empty unless there are several.
  std::vector<std::vector<int>> groupings;
};

// These two add a column for each expression.
struct Window {
  std::vector<Expr> calls;
  bool tags_rows = false;  // It only tells the rows apart, for a correlated join above it.
};
struct Unnest {
  std::vector<Expr> lists;
};

// Makes its own columns, from those of each input by place.
struct SetOperation {
  enum class Kind { kUnion, kExcept, kIntersect };
  Kind kind = Kind::kUnion;
  bool all = false;
};

// Keeps one row for each value of `on`: the first in `order`.
struct Distinct {
  std::vector<Expr> on;
  std::vector<Ordering> order;
};

struct Sort {
  std::vector<Ordering> order;
};

struct Limit {
  std::optional<int64_t> limit;
  std::optional<int64_t> offset;
};

// A mention of a WITH query. It makes its own columns, from those of its input by place. That input
// is shared by all the mentions, so a plan grows in line with its text.
struct Reuse {};

// Any of its rows may depend on any rows of its inputs.
struct Opaque {
  std::string why;  // Completes "it rebuilds, as …".
};

struct Rel {
  std::variant<Opaque, Read, Values, Generate, Filter, Project, Join, OuterValues, Aggregate,
               Window, Unnest, SetOperation, Distinct, Sort, Limit, Reuse>
      op;
  std::vector<RelId> inputs;
  std::vector<ColumnId> columns;  // All that it gives, in order.
  std::vector<Type> made;         // The types of those that it makes itself.

  template <typename Op>
  const Op* As() const {
    return std::get_if<Op>(&op);
  }
};

struct Plan {
  std::vector<Rel> rels;  // Each after its inputs.
  RelId root = 0;

  const Rel& operator[](RelId id) const { return rels.at(static_cast<size_t>(id)); }
  const Type& TypeOf(ColumnId column) const { return (*this)[column.rel].made.at(column.index); }
  // False when nothing of the query is known, not even its columns: the root is then an Opaque
  // with no inputs.
  bool known() const { return !(*this)[root].columns.empty(); }
};

// The tables that the query names must exist for `frontend`. Throws kSql when it does not bind.
Plan Bind(sql::Frontend& frontend, const std::string& query);

// Every expression that a relation holds itself.
std::vector<const Expr*> ExpressionsOf(const Rel& rel);

}  // namespace cupel::bound
