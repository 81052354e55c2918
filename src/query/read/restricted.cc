#include "query/read/restricted.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "sql/members.h"
#include "table/json_columns.h"
#include "table/provenance.h"

namespace cupel::sql {
namespace {

[[noreturn]] void Misfit(const Source& source, const std::string& problem) {
  throw Error(ErrorKind::kDenied,
              fmt::format("what grants.sql says of {} does not fit it: {}", source.name.ToString(),
                          problem),
              "mend grants.sql, or read a later version of the table");
}

// Grants name today's columns. In an earlier version a name may have been another column's.
bool IsKnownByItsName(const Source& source, const std::string& name) {
  if (!source.table) return true;
  const Schema& now = source.table->schema();
  const Field* same = now.FindById(source.schema.Find(name)->id);
  return now.Find(name) != nullptr && (same == nullptr || SameName(same->name, name));
}

// The rows in which a column is seen, or with no column, any. Empty for all rows. A condition that
// fails on a row hides it.
std::string RowsShowing(const std::string& column, const Restriction& restriction) {
  std::vector<std::string> conditions;
  for (const Restriction::Share& share : restriction.shares) {
    if (!column.empty() && !share.Has(column)) continue;
    if (share.where.empty()) return {};
    conditions.push_back(fmt::format("TRY({}\n)", share.where));
  }
  return Join(conditions, " OR ");
}

std::string ValueOf(const std::string& column, const Restriction& restriction) {
  const std::string name = QuoteName(column);
  const std::string nothing = fmt::format("CASE WHEN false THEN {} END", name);
  for (const Restriction::Mask& mask : restriction.masks) {
    if (!SameName(mask.column, column)) continue;
    return SameName(mask.sql, "NULL") ? nothing : fmt::format("TRY({}\n)", mask.sql);
  }
  // These quote a row's other values.
  const bool quotes = column == kProblemColumn || column == kRescuedColumn;
  return quotes && !restriction.masks.empty() ? nothing : name;
}

}  // namespace

std::string RestrictedSql(const Source& source, const std::string& relation,
                          const Restriction& restriction, duck::Session& session) {
  if (source.table && !source.plan) {
    throw Error(ErrorKind::kDenied,
                fmt::format("the metadata of {} tells of all its rows and columns, and the role "
                            "may read only a part",
                            source.name.ToString()));
  }
  std::vector<std::string> columns = source.schema.Names();
  if (!source.table) {
    for (const duck::ColumnType& column : session.Describe("FROM " + relation))
      columns.push_back(column.name);
  }
  std::erase_if(columns, [&](const std::string& name) { return !IsKnownByItsName(source, name); });
  for (const Restriction::Mask& mask : restriction.masks) {
    if (mask.inherited || HasName(columns, mask.column)) continue;
    Misfit(source, fmt::format("there is no column \"{}\" to mask", mask.column));
  }

  // DuckDB may try a caller's condition before ours, so each value is guarded as well as each row.
  std::vector<std::string> items;
  for (const std::string& column : columns) {
    if (!restriction.Shows(column)) continue;
    const std::string rows = RowsShowing(column, restriction);
    items.push_back(
        fmt::format(fmt::runtime(rows.empty() ? "{1} AS {2}" : "CASE WHEN {0} THEN {1} END AS {2}"),
                    rows, ValueOf(column, restriction), QuoteName(column)));
  }
  if (items.empty()) Misfit(source, "it has none of the granted columns");
  const std::string rows = RowsShowing("", restriction);
  std::string sql = fmt::format("SELECT {} FROM {} AS stored WHERE {}", Join(items, ", "), relation,
                                rows.empty() ? "true" : rows);
  try {
    if (source.table) sql = WithJsonMembers(session, sql, JsonColumns(*source.table));
    session.Describe(sql);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSql && error.kind() != ErrorKind::kData) throw;
    // Its text may quote a mask's secret.
    session.instance().context().log.Warn(fmt::format("grants.sql: {}", error.what()));
    Misfit(source, "a condition or a mask is not valid there, and the server's log says why");
  }
  return "(" + sql + ")";
}

}  // namespace cupel::sql
