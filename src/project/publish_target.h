// An outside catalog that is kept in step with the warehouse: one item of `publish:`.
#pragma once

#include <string>
#include <variant>
#include <vector>

namespace cupel {

struct RestTarget {
  std::string url;
  std::string warehouse;
  std::string prefix;      // Empty: as the catalog's configuration says.
  std::string credential;  // "id:secret", for OAuth2. It and the token are secrets.
  std::string token;
  std::string oauth_url;  // Empty: the catalog's own.
  std::string scope = "catalog";
  std::string signing_name;  // The AWS service, if requests are signed.
  std::string signing_region;
  std::string space;  // One namespace for all tables. Empty: one for each schema.
};

struct GlueTarget {
  std::string database;  // One for all tables. Empty: one for each schema.
  std::string catalog_id;
  std::string region;
  std::string endpoint;
};

struct PublishTarget {
  std::variant<RestTarget, GlueTarget> catalog;
  std::vector<std::string> tables;  // Globs. Empty: all.
};

}  // namespace cupel
