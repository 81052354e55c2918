// Turns a user's query into one that DuckDB can run: each table's name gives way to the files that
// may hold the rows it wants. The rest of the text stays as it was written.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "query/read/sources.h"
#include "query/read/stand_ins.h"
#include "query/read/views.h"
#include "query/sql_session.h"

namespace cupel::sql {

// One statement's state, across the queries that it takes.
struct Scope {
  const Params& params;
  QueryResult& result;  // Takes note of the tables and files read.
  TablePtr pinned;      // The version of the table that the statement changes.
  Source target;        // For the name under kTargetCatalog: its relation, and that one's columns.
  const Snapshots* snapshots = nullptr;  // As in QueryRequest.
};

struct BoundQuery {
  std::string sql;
  std::vector<Rows::Cell> params;
  // Whether it can stand inside another query: not with parameters, nor as a PIVOT that has to find
  // its values first.
  bool nests = true;
  std::vector<std::string> param_names;
};

// Each lets through at least the rows that it is named for.
struct TargetRows {
  Predicate matching;  // Those that a query's result depends on.
  Predicate others;    // Those that its WHERE does not select.
};

class Binder {
 public:
  // `confinement` is null for the owner. It must outlive this.
  Binder(Lakehouse& lakehouse, duck::Session& session, const Confinement* confinement);

  // The result is good until the next call.
  BoundQuery Bind(const std::string& written, Scope& scope);
  // For a query on the table under kTargetCatalog, whose columns are `schema`.
  TargetRows FindTargetRows(const std::string& sql, const Schema& schema, bool with_others,
                            Scope& scope);
  // The value of an expression, which may not be NULL.
  std::string Compute(const std::string& expression, Scope& scope);
  Moment Compute(const Travel& travel, Scope& scope);

  std::shared_ptr<const ParsedQuery> Parse(const std::string& sql, const Params& params);
  // Whether DuckDB has a temporary or a system table of this name.
  bool IsEngineTable(const std::string& name);

  const std::string& default_schema() const { return default_schema_; }
  void set_default_schema(std::string schema) { default_schema_ = std::move(schema); }

 private:
  class Binding;

  Lakehouse& lakehouse_;
  duck::Session& session_;
  const Confinement* confinement_;
  Views views_;
  StandIns stand_ins_;
  std::string default_schema_ = kDefaultSchema;
  bool searches_project_ = false;
  std::map<std::string, std::shared_ptr<const ParsedQuery>> parsed_;
};

}  // namespace cupel::sql
