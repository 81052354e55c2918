// Where a bronze table's rows come from. A new kind of source is an alternative of SourceSpec, an
// implementation of this, and a line in OpenSource.
//
// A source keeps its cursor in IngestResult::state. That is published with the rows, in one
// transaction, and comes back in the next request. So a failed run or a rollback reads the same
// rows again, and no run reads them twice.
#pragma once

#include <memory>

#include "ingest/ingest.h"

namespace cupel::bronze {

class Source {
 public:
  virtual ~Source() = default;

  // Puts what came after the request's cursor into the draft, as Ingest describes. Nothing changes
  // at the source, since the draft may never be published.
  virtual IngestResult Read(const IngestRequest& request, Draft& draft) = 0;
  // Lets the source forget what no run and no rollback can ask for again. It goes by published
  // cursors alone, so it is safe at any time.
  virtual void Release() = 0;
};

// A source that cannot be reached, before the draft has changed. The run goes on without it.
class Unreachable : public Error {
 public:
  explicit Unreachable(const Error& error) : Error(error) {}
};

auto Reach(const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kIo) throw Unreachable(error);
    throw;
  }
}

// What `work` throws is said to be about this table's source, unless it names a table's file
// already.
auto AboutSource(const BronzeTable& table, const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted ||
        std::string_view(error.what()).starts_with("bronze/"))
      throw;
    throw Error(error.kind(), table.origin.ToString() + ": " + error.what(), error.hint());
  }
}

// All that the table's `from:` names. Opening reads nothing. The arguments must outlive it.
std::unique_ptr<Source> OpenSource(const BronzeTable& table, Lakehouse& lakehouse,
                                   const LogWriters& writers);

// Files; and other tools' tables and a database's snapshots, which land as files.
std::unique_ptr<Source> OpenFilesSource(const BronzeTable& table, Lakehouse& lakehouse);
std::unique_ptr<Source> OpenCursorSource(const BronzeTable& table, Lakehouse& lakehouse);
std::unique_ptr<Source> OpenChangesSource(const BronzeTable& table, Lakehouse& lakehouse);
std::unique_ptr<Source> OpenKafkaSource(const BronzeTable& table, Lakehouse& lakehouse);
std::unique_ptr<Source> OpenStreamsSource(const BronzeTable& table, Lakehouse& lakehouse,
                                          const LogWriters& writers);

}  // namespace cupel::bronze
