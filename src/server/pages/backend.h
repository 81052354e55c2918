// What the handlers of the web pages share. Each page's data is one function from a caller to JSON,
// and holds nothing that the caller's grants do not cover.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "catalog/alerts.h"
#include "server/pages/file_watch.h"
#include "server/routes.h"

namespace cupel::server::pages {

// Safe across threads.
class Backend {
 public:
  explicit Backend(Services& services) : services_(services) {}

  Lakehouse& lakehouse() { return services_.lakehouse; }
  const Project& project() { return lakehouse().project(); }
  Catalog& catalog() { return lakehouse().catalog(); }

  const Definitions& definitions() const { return services_.definitions; }
  std::optional<Error> refused_edit() const { return services_.refused_edit(); }
  FileWatch& files() { return files_; }
  // Tells this reading of the project from others.
  Micros read_at() const { return read_at_; }

  // Confined SQL, with the caller's grants.
  QueryResult Query(Caller& caller, const std::string& sql, int64_t max_rows = INT64_MAX);
  QueryResult Query(Caller& caller, const QueryRequest& request,
                    const std::function<bool()>& abandoned);
  // For SQL that quotes a definition and so may hold a variable's value. The audit log
  // gets `audited` in its place.
  QueryResult QueryAs(Caller& caller, const std::string& sql, const std::string& audited);

  // Those that the project defines and those in the catalog, if the caller may read them, by layer
  // and name.
  std::vector<TableName> Tables(const Caller& caller);
  // The table that "schema.name" spells, in any case. Throws kDenied before kNotFound.
  TableName RequireTable(Caller& caller, const std::string& text);
  const DerivedTable& RequireDerived(const TableName& table);
  // The columns that the caller sees, with the types that masks give them.
  Schema SchemaFor(Caller& caller, const Table& table);
  // The tables that a definition reads; none if its SQL does not parse. They follow from the
  // project alone, so they are found once.
  std::set<TableName> Inputs(const TableName& table);

 private:
  Services& services_;
  const Micros read_at_ = Now();
  FileWatch files_;
  std::once_flag inputs_read_;
  std::map<TableName, std::set<TableName>> inputs_;
};

// A run's error and notices may quote any table, so they need the grant on cupel.runs. So does
// cost.
bool MayReadRuns(const Caller& caller);
bool MayReadAlert(const Caller& caller, const Alert& alert);

// Whether it is a quarantine table, or another that stands beside a derived table.
bool IsSideTable(const Project& project, const TableName& table);
int64_t SummaryCount(const Snapshot& snapshot, const std::string& key);  // 0 when absent.
// {"columns": [{"name", "type", "numeric"}], "rows": [[text or null]], "truncated"}
Json GridJson(const Rows& rows);
// As ToJson, but with its rules as a list: JavaScript would reorder keys that look like numbers.
Json LedgerJson(const Ledger& ledger);
Json LoadJson(const Load& load);

}  // namespace cupel::server::pages
