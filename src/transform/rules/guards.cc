#include "transform/rules/guards.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "sql/compose.h"
#include "table/provenance.h"

namespace cupel {
namespace {

std::string FirstMatch(const RowQuery& query, const Query& rows, const std::string& rule,
                       Engine& engine) {
  std::vector<std::string> columns;
  for (const char* name : {kSourceFileColumn, kLoadIdColumn, kRowColumn}) {
    const Field* field = query.quarantine.Find(name);
    if (field == nullptr) return {};
    columns.push_back(
        query.quarantine_columns[static_cast<size_t>(field - query.quarantine.fields.data())]);
  }
  const auto condition = std::ranges::find(query.conditions, rule, &Condition::name);
  columns.push_back(query.masks[condition->mask]);
  const std::string marks =
      engine.Stage({Select(Quoted(columns), Named(query.Over(rows.sql), "fresh")), rows.inputs});
  const Rows first =
      engine.Fetch(fmt::format("FROM {} AS marks WHERE ({} & {}) <> 0 ORDER BY 2, 3 LIMIT 1", marks,
                               QuoteName(columns.back()), condition->bit));
  return first.empty() ? ""
                       : fmt::format(", first row {} of {}", first.Text(0, 2), first.Text(0, 0));
}

}  // namespace

void RequireUniqueLookup(const Lookup& lookup, const std::string& rows, Engine& engine) {
  std::vector<std::string> key;
  key.reserve(lookup.on.size());
  for (const auto& [value, column] : lookup.on) key.push_back(QuoteName(column));
  const Rows twice =
      engine.Fetch(fmt::format("SELECT {0}, count(*) FROM {1} AS looked WHERE {2} IS NOT NULL "
                               "GROUP BY {0} HAVING count(*) > 1 "
                               "ORDER BY {0} LIMIT 1",
                               Join(key, ", "), rows, Join(key, " IS NOT NULL AND ")));
  if (twice.empty()) return;
  std::vector<std::string> values;
  values.reserve(key.size());
  for (size_t i = 0; i < key.size(); ++i)
    values.push_back(lookup.on[i].second + " = " + twice.Text(0, i));
  throw PlacedError(
      ErrorKind::kData,
      fmt::format("{}: the lookup key {} matches {} rows of {}", lookup.origin.ToString(),
                  Join(values, ", "), twice.Text(0, key.size()), lookup.table.ToString()),
      "a lookup may match only once; look up a silver table whose `unique:` is that key");
}

void RequireNoFailRule(const DerivedTable& table, const RowQuery& query, const Query& rows,
                       const Ledger& ledger, Engine& engine) {
  for (size_t i = 0; i < table.rules.size(); ++i) {
    const Rule& rule = table.rules[i];
    const int64_t count = ledger.rules.at(i).second;
    if (rule.then != Rule::Outcome::kFail || count == 0) continue;
    throw PlacedError(
        ErrorKind::kData,
        fmt::format("{}: rule \"{}\" fails {} of {}{}", rule.origin.ToString(), rule.name,
                    Counted(count, "row"), table.name.ToString(),
                    FirstMatch(query, rows, rule.name, engine)),
        "nothing was published; mend or remove the file, or make the rule `then: quarantine`");
  }
}

std::vector<std::string> FindUnmapped(const DerivedTable& table, const RowSource& source,
                                      const RowQuery& query) {
  std::vector<std::string> unmapped;
  if (!source.is_bronze) return unmapped;
  const std::vector<std::string> own = {kLoadIdColumn,     kRowColumn,     kSourceFileColumn,
                                        kIngestedAtColumn, kProblemColumn, kRescuedColumn};
  for (const Field& field : source.columns) {
    if (!HasName(own, field.name) && !HasName(table.ignore, field.name) &&
        !HasName(query.names_read, field.name) && !HasName(query.names_excluded, field.name)) {
      unmapped.push_back(field.name);
    }
  }
  if (unmapped.empty() || !table.fail_on_unmapped) return unmapped;
  throw PlacedError(
      ErrorKind::kData,
      fmt::format("{}: {} has unmapped columns, which {} neither reads nor ignores: {}",
                  table.key_origins.at("on_unmapped").ToString(), table.from->ToString(),
                  table.name.ToString(), Join(unmapped, ", ")),
      "add them to `select:`, or list them under `ignore:`");
}

}  // namespace cupel
