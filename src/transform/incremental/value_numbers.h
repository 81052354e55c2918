// Gives one number to the expressions of a plan that compute the same thing, however they are named
// and through however many select lists they pass. It keeps pointers into the plan.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/plan.h"
#include "transform/keys/key_range_filter.h"

namespace cupel {

// A stored column, as it is or rounded down, as by date_trunc('month', x).
struct Rounding {
  std::string column;
  Grain grain = Grain::kExact;
  size_t place = 0;  // Of the result's column that shows it.
};

class ValueNumbers {
 public:
  using Number = int;

  explicit ValueNumbers(const bound::Plan& plan) : plan_(plan) {}

  // A column that has been given none gets a number of its own.
  Number Of(bound::ColumnId column);
  Number Of(const bound::Expr& expression);
  void Give(bound::ColumnId column, Number number) { columns_[column] = number; }
  // Gives a number to a column of the table whose rows are being followed.
  void Store(bound::ColumnId column, const std::string& name);

  const bound::Type& TypeOf(Number number) const { return values_[number].type; }
  bool IsConstant(Number number) const { return values_[number].constant; }
  // Whether it is computed from stored columns and constants alone.
  bool IsFromStored(Number number) const { return values_[number].from_stored; }
  std::optional<Rounding> RoundingOf(Number number) const;

  // Whether rows that are equal in each of `given` are equal in this too. `known` remembers the
  // answers for one such set.
  bool Follows(Number number, const std::set<Number>& given, std::map<Number, bool>& known) const;
  // An expression for it over `columns`. Empty if it needs others, or would be very long.
  std::optional<bound::Expr> Express(Number number, const std::vector<bound::ColumnId>& columns);

 private:
  struct Value {
    bound::Type type;
    const bound::Expr* expression = nullptr;  // Null for a column that is not computed here.
    std::vector<Number> args;
    std::string stored;
    bool constant = false;
    bool from_stored = false;
  };

  Number Add(Value value);
  bool IsFixed(Number number, const std::set<Number>& given, std::map<Number, bool>& known) const;
  std::optional<bound::Expr> Express(Number number, const std::map<Number, bound::ColumnId>& at,
                                     int& budget) const;

  const bound::Plan& plan_;
  std::vector<Value> values_;
  std::map<bound::ColumnId, Number> columns_;
  std::multimap<std::string, Number> by_signature_;
};

}  // namespace cupel
