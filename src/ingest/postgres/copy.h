// Copies a source table's rows in binary, in ranges of its pages side by side, from one snapshot.
#pragma once

#include <functional>
#include <string>

#include "ingest/postgres/source_table.h"
#include "ingest/rows/row_writer.h"

namespace cupel::postgres {

// Begins a transaction on `link`, and returns the name of its snapshot, which lasts as long.
std::string ExportSnapshot(Link& link, const SourceTable& table);

struct CopyJob {
  const PostgresSource& source;
  const SourceTable& table;
  std::string snapshot;
  std::string condition;  // Besides the source's own.
  // Gives what fills a row's other columns, for one writer.
  std::function<std::function<void()>(bronze::RowWriter&)> decorator;
};

// Into the columns of those names. For a snapshot, returns a hash of the rows, whatever their
// order.
std::string CopyRows(const CopyJob& job, bronze::RowFiles& files, Context& context);

}  // namespace cupel::postgres
