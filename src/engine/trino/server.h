#pragma once

#include <string>

namespace cupel::trino {

// Where a Trino cluster is, and who we are to it.
struct Server {
  std::string url;
  std::string user;
  std::string password;
  std::string token;    // A JWT, in place of a password.
  std::string catalog;  // An Iceberg catalog that reaches the warehouse's storage.
  std::string ca_file;
};

}  // namespace cupel::trino
