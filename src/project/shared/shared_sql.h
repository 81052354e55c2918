// A project's macros and views. They are put into SQL as text before anything else reads it, so
// that dependencies, grants, incremental steps and Trino all see plain SQL, and a table's
// definition changes just when something that it uses does. Safe across threads once filled.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "project/origin.h"
#include "table/table_name.h"

namespace cupel {

struct Macro {
  struct Parameter {
    std::string name;
    std::string type;      // Empty for any.
    std::string fallback;  // Empty if it must be given.
  };
  std::string name;
  std::vector<Parameter> parameters;
  bool table = false;
  std::string body;  // On one line, so that the SQL around it keeps its line numbers.
  Origin origin;
};

class SharedSql {
 public:
  // `script` holds CREATE MACRO statements. Throws kProject.
  void AddMacros(const std::string& script, const std::string& file);
  void AddView(const TableName& name, const std::string& query, const Origin& origin);

  bool HasView(const TableName& name) const { return views_.contains(name); }
  // Text that uses neither is returned as it is. `files` gains those of what it does use. Throws
  // kSql.
  std::string Expand(const std::string& sql, std::set<std::string>* files = nullptr) const;

 private:
  friend class Expansion;
  struct View {
    std::string query;
    Origin origin;
  };

  std::multimap<std::string, Macro> macros_;  // By name in lower case.
  std::map<TableName, View> views_;
};

// The text's tokens on one line, without its comments.
std::string OnOneLine(const std::string& sql);

}  // namespace cupel
