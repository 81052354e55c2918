// Which rows of a table a query can do without, as tests of single columns against constants.
// REQUIRES: the query runs in UTC, as every session does.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sql/plan.h"

namespace cupel::bound {

// A row passes or fails: no test is NULL. It points into its plan.
struct RowTest {
  enum class Kind {
    kAlways,
    kAll,  // Of `parts`.
    kAny,
    kIsNull,
    kNotNull,
    // A NULL fails these.
    kIsTrue,
    kIsFalse,
    kStartsWith,  // With `prefix`.
    kCompare,     // The column, or its `period`, stands in `op` to `constant`.
  };
  enum class Period { kNone, kHour, kDay, kMonth, kYear, kYearNumber };  // The first instant of it.

  Kind kind = Kind::kAlways;
  std::vector<RowTest> parts;
  ColumnId column;  // One that a Read makes.
  std::string prefix;
  Op op = Op::kEqual;
  Period period = Period::kNone;
  // It reads no column, and has one value throughout the query. Its type has every value of the
  // other side, in the same order.
  const Expr* constant = nullptr;
};

// For each table that the plan reads, a test that every row passes which the result depends on.
std::map<TableName, RowTest> RowsThatMatter(const Plan& plan);

// For SELECT … FROM table WHERE …, a test that every row passes which the WHERE does not select.
// Every row passes it for a query of any other shape.
RowTest RowsLeftOut(const Plan& plan, const TableName& table);

// The name of the table's column that a test is of.
const std::string& TestedColumn(const Plan& plan, const RowTest& test);

}  // namespace cupel::bound
