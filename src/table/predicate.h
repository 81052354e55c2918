// A condition that prunes files. It may let through more than the query's own, never less.
#pragma once

#include <vector>

#include "table/data_file.h"
#include "table/value.h"

namespace cupel {

struct Predicate {
  enum class Op {
    kTrue,
    kFalse,
    kAnd,
    kOr,
    kIsNull,
    kNotNull,
    kEqual,
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kIn,
    kStartsWith,
  };
  Op op = Op::kTrue;
  int field_id = 0;
  std::vector<Value> values;  // Of the field's type. NaN is greater than every number, as in SQL.
  std::vector<Predicate> children;
};

}  // namespace cupel
