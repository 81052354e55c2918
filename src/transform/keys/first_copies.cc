#include "transform/keys/first_copies.h"

#include <fmt/format.h>

#include "sql/compose.h"
#include "table/provenance.h"

namespace cupel {
namespace {

constexpr int64_t kFewestKeys = 50'000;
constexpr int64_t kMostRowsPerKey = 20;  // With more, staging the few costs less than a pass.

// One number that rises with arrival. No load has 2^32 rows, as the job has fewer.
std::string Arrival() {
  return fmt::format("({} * {} + CAST({} AS UINTEGER))", QuoteName(kLoadIdColumn), int64_t{1} << 32,
                     QuoteName(kRowColumn));
}

// The arrival of a key's winner, in the order of Standings.
std::string Winner(const Unique& unique, const RowQuery& query) {
  if (query.order.empty()) return (unique.keep_last ? "max" : "min") + Arrival();
  std::string order;
  for (const SortKey& term : query.order) {
    std::string value = QuoteName(term.column);
    if (const auto own = query.own_types.find(term.column); own != query.own_types.end()) {
      value = fmt::format("CAST({} AS {})", value, own->second);
    }
    order += fmt::format("{} {} NULLS LAST, ", value,
                         term.descending != unique.keep_last ? "DESC" : "ASC");
  }
  return fmt::format("first({0} ORDER BY {1}{0}{2})", Arrival(), order,
                     unique.keep_last ? " DESC" : "");
}

}  // namespace

std::string MayRepeat(const RepeatedKeys& repeated) {
  return fmt::format("{} IN ({}, {}) AND ({})", QuoteName(RowQuery::FateColumn()), +RowQuery::kKept,
                     +RowQuery::kDeleted, repeated.condition);
}

std::optional<std::string> FirstCopies(const RoutingJob& job, const RepeatedKeys& repeated,
                                       Engine& engine) {
  const RowQuery& query = job.query;
  if (!job.count || *job.count > UINT32_MAX || repeated.among_new < kFewestKeys ||
      repeated.among_new * kMostRowsPerKey < *job.count || !job.has_arrival ||
      query.volatile_rows || job.table.unique->history) {
    return std::nullopt;
  }
  const std::string winners =
      Select({Winner(*job.table.unique, query)}, Named(query.Over(job.rows.sql), "fresh")) +
      fmt::format("\nWHERE {}\nGROUP BY {}", MayRepeat(repeated), QuoteNames(query.key));
  return engine.IsAmong(Arrival(), {winners, job.rows.inputs});
}

}  // namespace cupel
