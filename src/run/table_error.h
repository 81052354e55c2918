// An error that one table is to blame for, so that alerts and pages can mark that table.
#pragma once

#include <utility>

#include "base/error.h"
#include "table/table_name.h"

namespace cupel {

class TableError : public Error {
 public:
  TableError(TableName table, const Error& error) : Error(error), table_(std::move(table)) {}

  const TableName& table() const { return table_; }

 private:
  TableName table_;
};

// Calls `work`, and puts on `table` any error that has no table yet.
template <typename Work>
auto Blaming(const TableName& table, const Work& work) {
  try {
    return work();
  } catch (const TableError&) {
    throw;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    throw TableError(table, error);
  }
}

}  // namespace cupel
