// The statements that Cupel carries out itself. Expressions and queries in them stay text, for
// DuckDB to read.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "table/alteration.h"

namespace cupel::sql {

using Name = std::vector<std::string>;  // As written: [catalog.][schema.]table.

// AT (unit => expression).
struct Travel {
  std::string unit;  // In lower case: version, timestamp, run or tag.
  std::string expression;
};
// The unit that a word stands for. Throws kSql.
std::string TravelUnit(const std::string& word);

// A query, or a statement that is DuckDB's own, such as COPY … TO or CREATE TEMP TABLE.
struct EngineStatement {
  std::string prefix;  // EXPLAIN and the like.
  std::string sql;
  bool gives_rows = true;
};

struct UseSchema {
  std::string schema;
};
struct DescribeTable {
  Name table;
};
struct ShowCreateTable {
  Name table;
};

struct CreateSchema {
  std::string schema;
  bool if_absent = false;
};
struct DropSchema {
  std::string schema;
  bool if_exists = false;
  bool cascade = false;
};
struct CreateTable {
  Name table;
  bool if_absent = false;
  bool replace = false;
  TableDefinition definition;             // With a query, its schema may be empty.
  std::vector<std::string> column_names;  // New names for a query's columns.
  std::string query;
};
struct DropTable {
  Name table;
  bool if_exists = false;
};

// The alterations that depend on the table as it stands.
struct AddPartitionField {
  PartitionTerm term;
};
struct DropPartitionField {
  PartitionTerm term;
};
struct TagSnapshot {
  std::string name;
  std::optional<Travel> travel;
  bool replace = false;
};
struct AlterTable {
  using Action = std::variant<Alteration, AddPartitionField, DropPartitionField, TagSnapshot>;
  struct Step {
    Action action;
    bool if_needed = false;  // IF [NOT] EXISTS on the column or the tag.
  };
  Name table;
  bool if_exists = false;
  std::vector<Step> steps;
};

// The table whose rows a statement changes.
struct Target {
  std::string with;  // "WITH … " before the statement, if any.
  Name table;
  std::string alias;
};

struct Assignment {
  Name column;
  std::string expression;
};

struct Insert {
  Target target;
  std::vector<std::string> columns;
  bool by_name = false;
  bool overwrite = false;
  std::string query;
};
struct Delete {
  Target target;
  std::string from;  // USING.
  std::string where;
};
struct Update {
  Target target;
  std::vector<Assignment> assignments;
  std::string from;
  std::string where;
};

struct MergeClause {
  enum class Match { kMatched, kSourceOnly, kTargetOnly };
  enum class Action { kUpdate, kInsert, kDelete, kNothing, kError };
  enum class Fill { kListed, kByName, kByPosition };  // Where new values come from.
  Match match = Match::kMatched;
  std::string condition;
  Action action = Action::kNothing;
  Fill fill = Fill::kListed;
  std::vector<Assignment> assignments;  // An INSERT without a column list leaves `column` empty.
  std::string message;                  // Of ERROR.
};
struct Merge {
  Target target;
  std::string source;
  std::string on;
  std::vector<std::string> using_columns;  // In place of `on`.
  std::vector<MergeClause> clauses;
};

using Statement =
    std::variant<EngineStatement, UseSchema, DescribeTable, ShowCreateTable, CreateSchema,
                 DropSchema, CreateTable, DropTable, AlterTable, Insert, Delete, Update, Merge>;

// The stored type for a column of a SQL type.
using TypeReader = std::function<Type(const std::string& type, const std::string& column)>;

// Throws kSql, or kUnsupported for a statement that tables do not take.
Statement ParseStatement(const std::string& sql, const TypeReader& read_type);
// Whether the statement is a query, or answers like one.
bool GivesRows(const std::string& sql);

}  // namespace cupel::sql
