// Requests to an Iceberg REST catalog: its configuration, its prefix, and signing in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "project/publish_target.h"
#include "storage/http_client.h"

namespace cupel {

class RestClient {
 public:
  struct Answer {
    int status = 0;
    Json body;  // An empty object, if it was none.

    bool ok() const { return status >= 200 && status < 300; }
  };

  RestClient(RestTarget target, Cancellation& cancellation)
      : target_(std::move(target)), http_(cancellation) {}

  // `path` follows the prefix, as in /namespaces.
  Answer Send(const std::string& method, const std::string& path, const Json& body = {});
  // The items under `key`, of every page.
  std::vector<Json> List(const std::string& path, const std::string& key);
  // The body of an answer that is ok. For any other it throws, with what the catalog said.
  static Json Require(Answer answer, const std::string& doing);

 private:
  const std::string& Base();
  Answer Exchange(const std::string& method, const std::string& url, const Json& body);
  std::string FetchToken();

  RestTarget target_;
  HttpClient http_;
  std::optional<std::string> base_;
  std::string token_;
};

}  // namespace cupel
