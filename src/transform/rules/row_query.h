// The one query that gives each row of an input its columns, the rules that it matches and its
// fate, short of comparing it with other rows.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "catalog/records.h"
#include "engine/engine.h"
#include "table/sql_types.h"
#include "transform/rules/row_scope.h"

namespace cupel {

inline constexpr const char* kValidFromColumn = "_valid_from";
inline constexpr const char* kValidToColumn = "_valid_to";

// What the rules are given: another table's rows, or a query's.
struct RowSource {
  std::string alias;
  std::vector<Field> columns;
  std::vector<JsonColumn> json_columns;
  std::string stand_in;  // A relation with those columns, which is described and never run.
  bool is_bronze = false;
  std::vector<std::pair<Schema, std::vector<JsonColumn>>> lookups;  // For each of the table's.
  std::vector<Field>
      quarantine_only;  // Columns that are NULL for every row that the rules set aside.
};

// Something that can be true of a row: a rule's match, or a failure to compute a value.
struct Condition {
  enum class Kind { kRule, kError, kDelete };
  std::string name;
  Kind kind = Kind::kRule;
  Rule::Outcome outcome = Rule::Outcome::kQuarantine;
  std::string column;  // 0, or else its bit.
  size_t mask = 0;     // Which of RowQuery::masks holds the bit.
  int64_t bit = 0;
};

struct SortKey {
  std::string column;
  bool descending = false;
};

// Some of a row query's lower layers.
struct LowerLayers {
  std::string Over(const std::string& relation) const { return before + relation + after; }

  std::string before;
  std::string after;
};

// What a row query does with one of the table's lookups.
struct LookupUse {
  // Gives each row of the input with `keys`, as it is just before it is joined.
  std::string Over(const std::string& relation) const { return before + relation + after; }

  std::string before;
  std::string after;
  std::vector<std::string> keys;     // For each of Lookup::on.
  std::vector<std::string> columns;  // Those of the lookup's table that are read or matched.
};

struct RowQuery {
  // The values of the fate column.
  enum Fate { kDropped = -1, kKept = 0, kQuarantined = 1, kDeleted = 2 };
  static std::string FateColumn() { return Inner("fate"); }

  // Gives the columns of `kept`, those in `quarantine_columns`, the masks and the fate. Stage a
  // guarded query before filtering it: see AddProbe in row_expression.cc.
  std::string Over(const std::string& relation) const { return before + relation + after; }

  std::string before;
  std::string after;
  Schema kept;
  Schema quarantine;
  std::vector<std::string> quarantine_columns;
  SqlTypes own_types;  // Of `kept`, as is the next.
  std::vector<std::string> json_columns;
  SqlTypes quarantine_types;
  std::vector<JsonColumn> quarantine_json;
  bool reads_members = false;
  std::vector<Condition> conditions;
  std::vector<std::string> masks;

  LowerLayers elements;  // With `explode`: gives a row for each element.
  // Of `kept`, the columns that tell its rows apart if its input is bronze.
  std::vector<std::string> ids;
  std::vector<std::string> key;  // Columns of `kept`, as is each of `order`.
  std::vector<SortKey> order;

  std::vector<LookupUse> lookups;
  std::vector<TableName> subquery_tables;

  std::vector<std::string> names_read;  // Of input columns, or of none.
  std::vector<std::string> names_excluded;
  std::vector<std::string> unchanged;  // The input's columns that `kept` has just as they came.
  std::map<std::string, InputColumn> passed;  // The same under any name, and the lookups' too.
  // Names that would mean something else, on rows already stored, if the input gained them.
  std::vector<std::string> names_at_stake;
  std::vector<std::string> volatile_columns;
  bool volatile_rows = false;
};

struct RowOptions {
  // Quarantines a row on which an expression fails, where the plain form fails the query. The two
  // agree on all other rows, and the plain one is faster.
  bool guarded = false;
  bool native = false;  // Use the texts that were written for Trino.
  bool kernels = false;
  std::vector<std::string> volatile_inputs;
};

// Throws kProject, at its file and line, for SQL that does not fit the input. REQUIRES: `session`
// has the tables that the stand-in, the lookups and subqueries name.
RowQuery BuildRowQuery(const DerivedTable& table, const RowSource& source,
                       const RowOptions& options, duck::Session& session);

// Of a table of snapshots, the columns of `kept` that say which key a quarantined row is of, and
// when.
std::vector<std::string> HeldColumns(const RowQuery& query);

// The conditions that a row with these masks meets.
std::vector<const Condition*> ConditionsMet(const RowQuery& query,
                                            const std::vector<int64_t>& masks);

}  // namespace cupel
