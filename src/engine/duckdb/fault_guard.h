// Keeps DuckDB's known wrong results from reaching a table, and SQL's meaning the same in every
// release. Every statement passes through here.
// Faulty optimizers are switched off, one cast is replaced, and sql/engine_faults.h finds the rest
// in the text. Safe across threads.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "engine/duckdb/c_api.h"
#include "engine/rows.h"
#include "sql/engine_faults.h"

namespace cupel::duck {

class FaultGuard {
 public:
  // What makes one statement safe. It must live until the statement has run.
  class Pass {
   public:
    Pass(FaultGuard& guard, const std::string& sql, const std::vector<Rows::Cell>& params);
    ~Pass();
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;

    // The text to run.
    const std::string& sql() const { return sites_.mended ? *sites_.mended : written_; }

   private:
    FaultGuard& guard_;
    const std::string& written_;
    sql::FaultSites sites_;
  };

  // The connection is for the guard alone.
  explicit FaultGuard(OwnedConnection connection);

  // The value of the setting disabled_optimizers for the library that is loaded.
  static std::string DisabledOptimizers();

 private:
  bool Disable(const std::string& optimizers);

  std::mutex mutex_;  // Guards what follows.
  OwnedConnection connection_;
  int distrusting_statistics_ = 0;  // Statements under way. DuckDB has the setting only globally.
};

}  // namespace cupel::duck
