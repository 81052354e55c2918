#include "query/read/confinement.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "sql/functions.h"
#include "storage/location.h"

namespace cupel::sql {
namespace {

using Kind = syntax::Node::Kind;

[[noreturn]] void Deny(const std::string& what, std::string hint = {}) {
  throw Error(ErrorKind::kDenied, what + " is not allowed here", std::move(hint));
}

bool IsSystemName(const std::string& lower) {
  return lower.starts_with("duckdb_") || lower.starts_with("pg_") || lower.starts_with("pragma_") ||
         lower.starts_with("sqlite_");
}

// DuckDB's scalar functions and macros compute on their arguments, but for these.
void CheckFunction(const std::string& name) {
  if (IsSystemName(name) || name.starts_with("cupel_") || Has(name, Trait::kInspects)) {
    Deny(fmt::format("the function {}", name));
  }
}

void CheckTableFunction(const std::string& name) {
  if (HasName({"generate_series", "json_each", "json_tree", "range", "unnest"}, name)) return;
  Deny(fmt::format("the table function {}", name),
       "read tables by name; range, generate_series, unnest, json_each and json_tree work too");
}

// Should DuckDB look such a name up rather than take it for the WITH query, it must find nothing.
void CheckWithName(const std::string& name) {
  if (name.find_first_of("./\\:") != std::string::npos || IsSystemName(Lower(name))) {
    Deny(fmt::format("a WITH query named {}", QuoteName(name)));
  }
}

bool CheckNode(const syntax::Node& node) {
  CheckFunction(node.function());
  if (node.kind == Kind::kTableFunction) CheckTableFunction(node.children.at(0).function());
  if (node.lists_catalog) Deny("SHOW");
  if (node.kind == Kind::kWith) CheckWithName(node.name.at(0));
  return true;
}

}  // namespace

void CheckReadOnly(const std::string& sql) {
  const Tokens tokens = Tokenize(sql);
  static const std::vector<std::string> kChanges =
      Split("ALTER COMMENT CREATE DELETE DROP GRANT INSERT MERGE REVOKE TRUNCATE UPDATE", ' ');
  if (tokens.empty() || !HasName(kChanges, tokens[0].text)) return;
  Deny(Upper(tokens[0].text), "SQL is read-only here");
}

void CheckConfined(const ParsedQuery& query, const std::vector<std::string>& views) {
  if (!query.tree) {
    Deny("a statement other than SELECT",
         "SQL is read-only here, and a PIVOT must list its values, as in ON year IN (2025, 2026)");
  }
  syntax::Walk(*query.tree, CheckNode);
  for (const Mention& mention : query.mentions) {
    if (mention.name.size() == 1 ? HasName(views, mention.name[0]) : views.empty()) continue;
    Deny(fmt::format("reading {}", QuoteName(Join(mention.name, "."))),
         "name a table with its schema, as in gold.revenue");
  }
}

void CheckOwnFiles(const Table& table, const Scan& scan) {
  const std::string folder = NormalLocation(table.location());
  const auto check = [&](const DataFile& file) {
    if (IsInside(folder, NormalLocation(file.location))) return;
    throw Error(ErrorKind::kDenied,
                fmt::format("{} has files outside its own folder", table.name().ToString()));
  };
  for (const ScanTask& task : scan.tasks) {
    check(task.file);
    for (const auto& file : task.deletes) check(*file);
  }
}

Error PastMemoryLimit(int64_t memory_bytes) {
  return {ErrorKind::kData,
          fmt::format("the query needs more than its memory limit of {}", FormatSize(memory_bytes)),
          "ask for fewer rows or columns"};
}

void LockDown(duck::Session& session, const std::string& warehouse, int64_t spill_bytes) {
  session.instance().Reach(warehouse);
  // DuckDB checks a path while its glob characters are still escaped.
  std::string folder = NormalLocation(warehouse);
  while (folder.find_first_of("*?[") != std::string::npos) folder = ParentOf(folder);
  session.Execute(
      fmt::format("SET max_temp_directory_size = '{}B'; SET allowed_directories = [{}]; "
                  "SET enable_external_access = false",
                  spill_bytes, QuoteText(folder)));
}

}  // namespace cupel::sql
