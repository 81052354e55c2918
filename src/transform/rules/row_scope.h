// The columns that a table's expressions can read: its input's, and those of its lookups. Each is
// carried under a name of ours, so that it outlives a selected column that hides its own.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"
#include "project/project.h"
#include "sql/edits.h"
#include "table/schema.h"
#include "transform/user_sql.h"

namespace cupel {

// A name for a column of our own making, which no column of a user's has.
inline std::string Inner(const std::string& name) { return "cupel:" + name; }

struct JsonColumn {
  std::string name;
  bool typed = false;  // Of the type JSON, and not text.
};

struct InputColumn {
  std::string table;  // Its alias.
  std::string name;
  bool visible = true;  // By its bare name.
  bool starred = true;  // Part of *.

  std::optional<JsonColumn> json;

  std::string carried() const { return Inner(table + "." + name); }
};

struct SelectItem {
  std::string name;
  Snippet value;
  std::optional<std::string> trino;
  bool from_star = false;
};

class RowScope {
 public:
  RowScope(std::string alias, const std::vector<std::string>& columns,
           const std::vector<JsonColumn>& json_columns);

  // Returns the columns that it adds. One whose name is taken is read only as alias.name.
  std::vector<InputColumn> AddLookup(const Lookup& lookup, const Schema& schema,
                                     const std::vector<JsonColumn>& json_columns);

  void LeaveOutOfStar(const std::string& column);

  const std::vector<InputColumn>& columns() const { return columns_; }
  std::vector<std::string> VisibleNames() const;

  // From now on, a bare name is that of a selected column, if there is one.
  void Select(const std::string& name, bool json);
  // Whether any of the names is that of a column that holds JSON.
  bool HasJson(const std::vector<std::string>& names) const;

  // Turns alias.column into the carried column, and dots after a JSON column into its members.
  Snippet Resolve(sql::Frontend& frontend, const Snippet& snippet) const;
  // One item for each column, stars expanded, each resolved. `excluded` gains the names that a star
  // leaves out.
  std::vector<SelectItem> Expand(duck::Session& session, const std::optional<UserSql>& select,
                                 std::vector<std::string>& excluded) const;

 private:
  void ResolveName(std::vector<std::string> parts, sql::Span span, const sql::TextEdits& text,
                   sql::TextEdits& edits) const;
  std::vector<InputColumn> StarColumns(duck::Session& session, const syntax::Node& star,
                                       const std::string& written) const;
  void ExpandStar(duck::Session& session, const Snippet& item, const syntax::Node& star,
                  std::vector<SelectItem>& items) const;

  std::vector<InputColumn> columns_;
  std::map<std::string, bool> selected_;  // By name in lower case: whether it holds JSON as text.
};

}  // namespace cupel
