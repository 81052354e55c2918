// GET /v1/query/{name} and POST /v1/sql. An endpoint's answer is kept until a table that it reads
// changes, unless its SQL reads the clock or draws lots. Safe across threads.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/routes.h"

namespace cupel::server {

class QueryRoutes {
 public:
  // Throws kProject for an endpoint whose SQL does not parse, or does not fit its parameters.
  // `catalog` is asked what has changed.
  QueryRoutes(Services& services, Catalog& catalog);

  void AddTo(Router& router);
  // The endpoints whose every table the caller may read.
  std::vector<const Endpoint*> OpenTo(const Caller& caller) const;

 private:
  struct Parsed {
    const Endpoint* endpoint = nullptr;
    std::vector<TableName> tables;
    bool repeatable = false;
  };
  struct Kept {
    std::string version;
    std::vector<TableName> tables;
    std::string body;
  };

  static Parsed Parse(const Endpoint& endpoint, duck::Session& session);
  const Parsed& Find(const std::string& name, const Caller& caller) const;
  Response Get(const Request& request, Caller& caller);
  Response PostSql(const Request& request, Caller& caller);
  Kept ExecuteEndpoint(const Endpoint& endpoint, const QueryRequest& query, Caller& caller,
                       const std::string& detail);
  Kept Execute(const QueryRequest& query, Caller& caller, const std::string& detail);
  std::string Version(const std::vector<TableName>& tables);
  std::shared_ptr<const Kept> Recall(const std::string& key);
  void Keep(const std::string& key, Kept answer);

  Services& services_;
  Catalog& catalog_;
  std::vector<Parsed> endpoints_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Kept>> kept_;
  size_t kept_bytes_ = 0;
};

}  // namespace cupel::server
