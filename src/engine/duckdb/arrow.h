// Between DuckDB's rows and Arrow's C interfaces.
#pragma once

#include <memory>
#include <string>

#include "engine/duckdb/session.h"

struct ArrowArray;
struct ArrowArrayStream;
struct ArrowSchema;

namespace cupel::duck {

// Exports one result. The caller releases what it is given. Safe across threads.
// REQUIRES: it ends before the result's session.
class ArrowExport {
 public:
  explicit ArrowExport(void* result);  // A duckdb_result*, which may end first.
  ~ArrowExport();

  void Schema(ArrowSchema& out) const;
  void Batch(void* chunk, ArrowArray& out) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Reads the stream to its end, into a temporary table of this name. It does not release it.
void StageArrow(Session& session, ArrowArrayStream& rows, const std::string& name);

}  // namespace cupel::duck
