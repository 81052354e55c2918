// The embedded engine: DuckDB computes, and our own encoder writes the Parquet.
#pragma once

#include <memory>

#include "engine/duckdb/session.h"
#include "engine/engine.h"
#include "storage/storage.h"

namespace cupel {
class Spool;
}

namespace cupel::duck {

// It takes `session` for its own.
std::unique_ptr<Engine> MakeEngine(Session& session, Storage& storage);
// This one writes through the spool, and reads the copies that it holds.
std::unique_ptr<Engine> MakeEngine(Session& session, Spool& spool);
// One like `other`, for another thread and another session of the same instance. Each can read what
// the other has staged, for as long as both live.
std::unique_ptr<Engine> MakeEngineBeside(Session& session, const Engine& other);

// Engine::Write, for callers that have a session and no engine. No rows, no files.
std::vector<DataFile> WriteFiles(Session& session, Storage& storage, const std::string& sql,
                                 const WriteSpec& spec);

}  // namespace cupel::duck
