#include "engine/duckdb/fault_guard.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/duckdb/decimal_cast.h"

namespace cupel::duck {
namespace {

bool IsBefore(const std::vector<int>& release) {
  std::vector<int> loaded;
  for (const std::string& part : Split(duckdb_library_version() + 1, '.')) {
    loaded.push_back(std::stoi(part));
  }
  return loaded < release;
}

bool IsFaulty() {
  static const bool kFaulty = IsBefore({1, 5, 6});
  return kFaulty;
}

// With these, SQL means in 2.0 what it does in 1.5, and its plan keeps correlated subqueries whole.
constexpr const char* kOldMeanings =
    "SET GLOBAL error_on_division_by_zero = false; SET GLOBAL legacy_disable_null_type = true; "
    "SET GLOBAL lambda_syntax = 'ENABLE_SINGLE_ARROW'; "
    "SET GLOBAL regex_match_operator_semantics = 'full'; SET GLOBAL delim_join_as_cte = false";

}  // namespace

FaultGuard::FaultGuard(OwnedConnection connection) : connection_(std::move(connection)) {
  if (IsFaulty()) RegisterDecimalCast(connection_.get());
  if (!IsBefore({2}) && duckdb_query(connection_.get(), kOldMeanings, nullptr) == DuckDBError) {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("DuckDB {} lacks a setting that Cupel needs", duckdb_library_version()),
                "use libduckdb 1.5.1, 1.5.6 or 2.0");
  }
}

std::string FaultGuard::DisabledOptimizers() {
  if (!IsFaulty()) return {};
  return Join(
      std::vector<std::string>{
          "top_n_window_elimination",  // Mixes up columns under row_number() = 1.
          "empty_result_pullup",       // Empties an ASOF LEFT JOIN whose right side is empty.
          "window_self_join",      // Ignores frames, and confuses two windows over one aggregate.
          "common_subplan",        // Mixes up the columns of a subquery that occurs twice.
          "join_filter_pushdown",  // Loses rows to a Bloom filter that is not yet built.
      },
      ",");
}

bool FaultGuard::Disable(const std::string& optimizers) {
  const std::string sql = fmt::format("SET GLOBAL disabled_optimizers = '{}'", optimizers);
  return duckdb_query(connection_.get(), sql.c_str(), nullptr) == DuckDBSuccess;
}

FaultGuard::Pass::Pass(FaultGuard& guard, const std::string& sql,
                       const std::vector<Rows::Cell>& params)
    : guard_(guard),
      written_(sql),
      sites_(sql::FindFaultSites(sql, IsFaulty() ? sql::Faults::kAll : sql::Faults::kLasting,
                                 params)) {
  if (!sites_.extremes_of_file) return;
  const std::scoped_lock lock(guard_.mutex_);
  if (guard_.distrusting_statistics_ == 0 &&
      !guard_.Disable(DisabledOptimizers() + ",statistics_propagation")) {
    throw Error(ErrorKind::kInternal, "DuckDB refuses to switch off statistics_propagation");
  }
  ++guard_.distrusting_statistics_;
}

FaultGuard::Pass::~Pass() {
  if (!sites_.extremes_of_file) return;
  const std::scoped_lock lock(guard_.mutex_);
  if (--guard_.distrusting_statistics_ == 0) guard_.Disable(DisabledOptimizers());
}

}  // namespace cupel::duck
