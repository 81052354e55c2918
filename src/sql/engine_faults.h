// Finds the places in SQL where DuckDB 1.5.1 would give a wrong result. It works on tokens, so it
// serves for statements of any kind. engine/duckdb/fault_guard.h acts on what it finds.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cupel::sql {

struct FaultSites {
  // SQL of the same meaning that steers clear of these faults; empty if it meets none.
  //  - A RANGE frame that starts at 0 FOLLOWING or ends at 0 PRECEDING leaves out the row's peers.
  //    An offset that is computed, and comes to zero, is made to fail.
  //  - range() of timestamps after FROM gives no more rows once one outer row's range runs
  //  backwards.
  //  - TRY reads the wrong rows under a CASE or an AND that leaves some out.
  std::optional<std::string> mended;
  // Whether it may take min or max of a Parquet file that it reads by name. DuckDB answers from the
  // footer, with text cut to 8 bytes. A read with a schema, as of a table's files, is safe.
  bool extremes_of_file = false;
};

// Of these faults, DuckDB 1.5.6 and 2.0 still have the one in range(), for zoned timestamps.
enum class Faults { kAll, kLasting };

// `params` are the values of $1 and so on.
FaultSites FindFaultSites(const std::string& sql, Faults faults,
                          const std::vector<std::optional<std::string>>& params = {});

// A query whose one column has the type DECIMAL with no width, which SQL cannot spell. A cast that
// is registered for that type serves every decimal. It can be prepared, but not run.
std::string AnyDecimalQuery();

}  // namespace cupel::sql
