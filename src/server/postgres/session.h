// A client that has signed in: its settings, its transaction and its queries. Its token and the
// grants are looked at again for each query. For one thread.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pgwire/values.h"
#include "server/postgres/host.h"
#include "server/postgres/row_stream.h"
#include "server/postgres/settings.h"

namespace cupel::server::postgres {

// A query as the client wrote it, with the values of $1, $2 and so on.
struct BoundQuery {
  std::string sql;
  std::vector<pgwire::Parameter> params;
  std::optional<Snapshots> snapshots;  // Empty: the tables as they stand when it starts.
};

struct Description {
  std::vector<std::string> params;  // DuckDB's types. Empty for one that the query leaves open.
  std::vector<pgwire::Column> columns;
};

class Session {
 public:
  // Throws for a wrong token, a wrong database, or a role that may not query.
  Session(const Host& host, const std::map<std::string, std::string>& startup, std::string token,
          std::string address, std::function<bool()> abandoned);

  Settings& settings() { return settings_; }
  // As Settings::Set, but a time zone must be known.
  void Set(const std::string& name, const std::optional<std::string>& value,
           Settings::Lasting lasting);

  // The tables as they stand at the first call, until the transaction ends.
  const Snapshots& Pin();
  void EndTransaction();

  // Throws once the token has ended.
  void CheckToken() { Enter(); }
  Description Describe(const BoundQuery& query);
  RowStream Start(const BoundQuery& query, const pgwire::Formats& formats);

 private:
  struct Entry {
    std::shared_ptr<Site> site;
    Caller caller;
  };

  Entry Enter();
  QueryRequest RequestOf(const BoundQuery& query, Entry& entry);
  void TakeOptions(const std::string& options);

  const Host& host_;
  std::string database_;
  std::string token_;
  std::string address_;
  std::function<bool()> abandoned_;
  Settings settings_;
  std::optional<Snapshots> pinned_;
};

}  // namespace cupel::server::postgres
