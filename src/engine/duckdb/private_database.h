// A database in memory that one session works in, and no other sees. Temporary objects will not do:
// they can have no schema, and other connections cannot append to them.
#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/duckdb/session.h"
#include "table/table_name.h"

namespace cupel::duck {

class PrivateDatabase {
 public:
  // What a name is defined by: a query, or the list of columns of an empty table.
  enum class Form { kView, kStandIn };

  // It is attached on first use.
  PrivateDatabase(Session& session, Form form) : session_(session), form_(form) {}
  ~PrivateDatabase();
  PrivateDatabase(const PrivateDatabase&) = delete;
  PrivateDatabase& operator=(const PrivateDatabase&) = delete;

  const std::string& name();
  // Defines each of these names, and takes away the names that were given before.
  void Show(const std::map<TableName, std::string>& definitions);

 private:
  Session& session_;
  Form form_;
  std::string name_;
  std::string former_;
  std::set<std::string> schemas_;
  std::map<TableName, std::string> shown_;
};

}  // namespace cupel::duck
