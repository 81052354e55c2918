// A project with its warehouse open: what every command works on. Safe across threads.
#pragma once

#include <memory>

#include "base/context.h"
#include "catalog/warehouse.h"
#include "engine/duckdb/session.h"
#include "project/project.h"

namespace cupel {

class Lakehouse {
 public:
  // Makes the warehouse if it is new, but throws kNotFound for an environment that is.
  // `storage` and `database` replace the real ones, for tests.
  Lakehouse(Project project, Context& context, std::shared_ptr<Storage> storage = nullptr,
            std::unique_ptr<Database> database = nullptr);
  ~Lakehouse();

  const Project& project() const;
  Context& context();
  Storage& storage();
  const std::shared_ptr<Storage>& shared_storage();
  Catalog& catalog();
  Warehouse& warehouse();
  delta::ParquetAccess& parquet();
  duck::Instance& duckdb();  // Started on first use.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel
