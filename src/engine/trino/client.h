// Trino's client protocol: a statement is posted, then followed from page to page until it ends.
// One statement at a time.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/context.h"
#include "base/json.h"
#include "engine/trino/server.h"
#include "storage/http_client.h"

namespace cupel::trino {

struct Answer {
  Json columns = Json::array();  // As Trino sends them: name, type and typeSignature.
  std::vector<Json> rows;
  int64_t rows_written = 0;
};

class Client {
 public:
  // `source` labels the statements in Trino's own lists. Throws kProject for settings that would
  // send a secret in the clear.
  Client(Server server, std::string source, Log& log, Cancellation& cancellation);

  // Every request is tried again while its failure may pass. A statement that is cancelled, or
  // lost sight of, is ended on the cluster too. Errors are of the kinds that engine/engine.h lists.
  Answer Run(const std::string& sql, const std::map<std::string, std::string>& session = {});

  const Server& server() const { return server_; }

 private:
  HttpRequest Request(const std::string& method, const std::string& url) const;
  Json Fetch(const HttpRequest& request);
  void Abandon(const std::string& url);

  Server server_;
  std::string source_;
  Log& log_;
  HttpClient http_;
};

}  // namespace cupel::trino
