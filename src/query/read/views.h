// The temporary views and tables through which one connection's queries read. A view keeps file
// names out of a query's text, and so out of its column names and its errors.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "engine/duckdb/session.h"
#include "table/table.h"

namespace cupel::sql {

class Views {
 public:
  explicit Views(duck::Session& session) : session_(session) {}

  // Makes `name` stand for `relation`, a parenthesised query.
  void Define(const std::string& name, const std::string& relation);

  // The name of a copy in memory of a small table that this connection keeps reading, made from
  // `whole` when it is due. Empty when the table is to be read from its files.
  std::optional<std::string> Copy(const Table& table, const std::function<std::string()>& whole);

 private:
  struct Use {
    std::string version;
    int count = 0;
    bool copied = false;
  };

  duck::Session& session_;
  std::map<std::string, std::string> relations_;
  std::map<std::string, Use> uses_;  // By the copy's name.
};

}  // namespace cupel::sql
