// A model is one thing in silver and gold alike: a query, then rules, then a key, then a layout.
// `from:` is a short way to write the query; its lookups and select list go with the rules.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/duckdb/planner.h"
#include "project/project.h"
#include "sql/plan.h"
#include "transform/inputs.h"
#include "transform/rules/row_query.h"

namespace cupel {
namespace sql {
struct GroupSplit;
}

enum class EngineKind { kDuckDb, kTrino };

// A proof runs the user's own text on DuckDB's own functions, and compares every key in full. So it
// shares no fault with the ways in which a run saves time.
enum class Method { kFastest, kProof };

struct ModelOptions {
  EngineKind engine = EngineKind::kDuckDb;
  Method method = Method::kFastest;
  std::vector<std::string> volatile_inputs;  // Columns of its inputs.
  bool erasing = false;  // What the step removes is to stay in none of its stored groups.
};

struct ModelQuery {
  std::string sql;  // For the engine: as written, but for JSON members and kernels.
  bound::Plan plan;
  Schema schema;                      // Of its result, as that can be stored.
  std::vector<std::string> storable;  // For each column, what makes it from the query's own.
  SqlTypes own_types;
  std::vector<std::string> json_columns;
  bool reads_members = false;
  std::string volatile_call;  // Empty if it makes none.
  // Set if it can be computed from stored groups. Never for a proof.
  std::shared_ptr<const sql::GroupSplit> split;
};

// A definition, bound to its inputs as they now stand.
struct Model {
  const DerivedTable* definition = nullptr;
  ModelOptions options;
  Inputs inputs;  // As it reads them.
  ModelQuery query;

  // Set when its rows go through rules and get a ledger.
  std::optional<RowQuery> rules;
  RowSource source;                // What the rules are given.
  std::set<TableName> row_inputs;  // The tables that the rules read themselves.
  std::vector<std::string> unmapped;

  // By input, the names that would change what is stored if the input gained such a column.
  std::map<TableName, std::vector<std::string>> names_at_stake;
  // The columns whose values depend on the clock or on chance, and whether the set of rows does.
  std::vector<std::string> volatile_columns;
  bool volatile_rows = false;

  // Whether it quarantines the unreadable lines of an input, apart from its rules.
  bool SetsAside(const TableName& input) const {
    return rules && definition->sql && inputs.contains(input) && inputs.at(input).skips_unreadable;
  }
  const Schema& schema() const { return rules ? rules->kept : query.schema; }
};

// Opens no file, and leaves the inputs declared in `planner`. Throws kProject, at its file and
// line, for SQL that does not fit them.
Model BindModel(const DerivedTable& definition, Inputs inputs, const ModelOptions& options,
                duck::Planner& planner);

// Whether dots after a column of theirs may name members of JSON.
bool HaveJson(const Inputs& inputs);
// A check's query, bound in the same way. It may change how `inputs` are read.
std::string BindCheck(const std::string& query, Inputs& inputs, duck::Planner& planner);

// Its rules in the form that quarantines a row on which an expression fails. REQUIRES: it has
// rules, and its inputs are declared.
RowQuery GuardedRules(const Model& model, duck::Planner& planner);

// For each of TablesOf, in order.
std::vector<TableDefinition> DefinitionsOf(const Model& model);

}  // namespace cupel
