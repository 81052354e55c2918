// What the statements share: their connection, their table, and their turn to commit.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "query/read/binder.h"
#include "sql/statements/statement.h"

namespace cupel::sql {

// Rows kept in a temporary table for as long as this lives.
class Staged {
 public:
  // `definition` is what follows the name in CREATE TABLE.
  Staged(duck::Session& session, const std::string& definition,
         const std::vector<Rows::Cell>& params = {});
  Staged(duck::Session& session, const BoundQuery& query)
      : Staged(session, "AS " + query.sql, query.params) {}
  ~Staged();
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;

  const std::string& name() const { return name_; }

 private:
  duck::Session& session_;
  std::string name_;
};

struct Work {
  Lakehouse& lakehouse;
  duck::Session& session;
  Binder& binder;
  Scope scope;
  TablePtr base;  // See QueryRequest.
  // Throws kInterrupted if the statement has been told to stop. Called before each commit.
  std::function<void()> check_interrupt;

  BoundQuery Bind(const std::string& sql) { return binder.Bind(sql, scope); }
  TableName NameOf(const Name& name) const;

  // Calls `attempt`, which ends by publishing the draft, again and again while it throws kConflict.
  // `table` is the draft's view of `name`, and null if there is none.
  void Retry(const TableName& name,
             const std::function<void(Draft& draft, const TablePtr& table)>& attempt);
  // The same for a table that must exist and take writes by hand.
  void Write(const Name& name,
             const std::function<void(Draft& draft, const Table& table)>& attempt);

  // Publishes one snapshot. `read` covers the rows that it depends on; see Warehouse::Commit.
  void Commit(Draft& draft, const Change& change, const std::optional<Predicate>& read);

  // Whether the statement's queries have read the table that it changes, besides as their target.
  bool ReadsItself() const;
};

// Throws kDenied for a table that the pipeline owns.
void RefusePipelineTable(const Table& table);

// The place of a top-level column in the schema. Throws kSql, naming the nearest.
size_t ColumnPlace(const Table& table, const std::string& name);

// A table's property, or `otherwise`.
std::string PropertyOf(const Table& table, const std::string& key, const std::string& otherwise);

}  // namespace cupel::sql
