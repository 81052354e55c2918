// The typed expressions of a bound plan. Names, stars, macros and implicit casts are resolved.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace cupel::bound {

struct Type {
  std::string id;  // DuckDB's: BIGINT, DECIMAL, LIST. JSON is one too.
  int width = 0;   // A decimal's; an array's length.
  int scale = 0;
  std::string collation;
  std::vector<std::string> names;  // Of a struct's members; an enum's labels.
  std::vector<Type> members;       // A struct's; a list's element; a map's key and value.

  bool operator==(const Type&) const = default;
  bool integer() const { return id.ends_with("INT") || id.ends_with("INTEGER"); }
  bool floating() const { return id == "DOUBLE" || id == "FLOAT"; }
  bool numeric() const { return integer() || floating() || id == "DECIMAL"; }
  bool timestamp() const { return id.starts_with("TIMESTAMP"); }
  bool zoned() const { return id == "TIMESTAMP WITH TIME ZONE"; }
  bool text() const { return id == "VARCHAR" || id == "JSON" || id == "UUID" || id == "ENUM"; }
  bool list() const { return id == "LIST"; }
  bool nested() const { return !members.empty(); }
};

// Whether values that are equal are the same in every way. Not so for 0.0 and -0.0, for 1 day and
// 24 hours, or for "a" and "A" under a collation.
bool EqualMeansSame(const Type& type);

struct Literal {
  struct Unread {  // A value of a kind that is not read, such as an interval.
    std::string text;
    bool operator==(const Unread&) const = default;
  };

  Type type;
  // Empty for NULL. A decimal is its digits, a date its days and a timestamp its microseconds.
  std::variant<std::monostate, bool, __int128, double, std::string, std::vector<Literal>, Unread>
      value;

  bool operator==(const Literal&) const = default;
  bool null() const { return value.index() == 0; }
};

using RelId = int;

// The relation that makes a column, and the column's place among those that it makes. A relation
// that only passes a column on keeps its id.
struct ColumnId {
  RelId rel = 0;
  int index = 0;

  auto operator<=>(const ColumnId&) const = default;
};

// Comparisons give NULL for a NULL, but for the two of distinctness.
enum class Op {
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kDistinct,
  kNotDistinct,
  kIn,  // The first argument, among the others.
  kNotIn,
  kAnd,  // Of two or more arguments. BETWEEN is read as one.
  kOr,
  kNot,
  kIsNull,
  kIsNotNull,
  kCoalesce,
  kTry,
};

struct CallOptions;

struct Expr {
  enum class Kind {
    kColumn,
    kLambdaSlot,  // In a lambda's body: its parameters, then the call's arguments after the first.
    kConstant,
    kCast,
    kOperator,
    kCase,  // WHEN and THEN in turn, then ELSE.
    kFunction,
    kAggregate,
    kWindow,  // `name` is an aggregate's, or row_number and the like.
    kOpaque,  // `name` says what it is.
  };

  Kind kind = Kind::kOpaque;
  Type type;
  std::vector<Expr> args;
  ColumnId column;  // For a lambda's slot, only `index` counts.
  Literal literal;
  bool try_cast = false;
  Op op = Op::kEqual;
  std::string name;                            // A function's, in lower case.
  std::shared_ptr<const CallOptions> options;  // Never null for the three kinds of call.
  std::string alias;                           // A hint for readers; it means nothing.
  std::optional<size_t> location;              // In the query's text.

  bool Calls(std::string_view function) const { return options && name == function; }
};

struct Ordering {
  Expr value;
  bool descending = false;
  bool nulls_first = false;
};

struct FrameEdge {
  enum class Kind { kUnbounded, kCurrentRow, kPreceding, kFollowing };
  enum class Unit { kRows, kRange, kGroups };

  Kind kind = Kind::kUnbounded;
  Unit unit = Unit::kRows;  // Means nothing when it is unbounded.
  // A count of rows or groups. For a range, the ordering value with the distance applied.
  std::optional<Expr> offset;
};

// What a call has beside its arguments.
struct CallOptions {
  std::vector<Type> parameters;  // As the chosen overload declares them.
  bool distinct = false;
  std::optional<Expr> filter;
  std::vector<Ordering> argument_order;

  std::vector<Expr> partition_by;
  std::vector<Ordering> order_by;
  FrameEdge start;
  FrameEdge end;
  bool excludes = false;  // Its frame has an EXCLUDE.
  bool ignore_nulls = false;
  std::optional<Expr> offset;    // Of lag and lead,
  std::optional<Expr> fallback;  // and their default.

  // What DuckDB took out of the arguments as it bound the call.
  std::optional<Expr> lambda;
  bool lambda_takes_index = false;
  std::optional<Expr> list_aggregate;  // The aggregate that a list's elements go through.
  std::string separator;
  std::vector<Literal> quantiles;
  bool descending = false;
  std::string settings;  // All of it, known or not, as text that is fit only for comparing.
};

// Calls `visit` on an expression and on all that it holds, parents first.
void Walk(const Expr& expression, const std::function<void(const Expr&)>& visit);
std::vector<ColumnId> ColumnsRead(const Expr& expression);
// The expression under any casts that change nothing.
const Expr& WithoutIdleCasts(const Expr& expression);
// The text of a constant string; empty for anything else.
std::optional<std::string> ConstantText(const Expr& expression);
// The first function in it whose result can differ from run to run; empty if there is none.
std::string VolatileCall(const Expr& expression);

}  // namespace cupel::bound
