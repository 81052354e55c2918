// Who read, wrote or was refused, and when: the rows of cupel.audit.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/log.h"
#include "base/time.h"
#include "catalog/catalog.h"

namespace cupel {

// The principal that the pipeline writes as. No token may have its name.
inline constexpr const char* kPipelinePrincipal = "pipeline";

struct AuditEntry {
  Micros occurred_at = 0;
  std::string principal;  // A token's name; empty when there was no valid token.
  std::string role;
  std::string action;   // read, write, insert, use or sign_in.
  std::string object;   // gold.revenue, stream.raw_events
  std::string outcome;  // allowed or denied.
  std::string route;    // GET /v1/query/revenue
  std::string address;
  std::string detail;  // The SQL, where there is any.
  // Machines repeat themselves without end, so a minute's tenth entry of a kind counts the rest.
  int64_t requests = 1;
};

// Every entry, oldest first, with the pipeline's own writes taken from its runs.
std::vector<AuditEntry> ReadAudit(Catalog& catalog);

// Writes entries behind the requests' backs, within a tenth of a second, on a connection of its
// own. Its destructor writes what is left. Safe across threads.
class AuditLog {
 public:
  AuditLog(std::unique_ptr<Database> database, std::string catalog, Log& log);
  ~AuditLog();
  AuditLog(const AuditLog&) = delete;
  AuditLog& operator=(const AuditLog&) = delete;

  // Throws kIo when too many entries wait for the database: nothing is served unrecorded.
  void Add(AuditEntry entry);

 private:
  struct Alike {
    int64_t rows = 0;
    Micros last_at = 0;
  };

  void WriteUntilStopped();
  void WriteOne(const AuditEntry& entry);
  bool Write(const std::vector<AuditEntry>& entries);

  std::unique_ptr<Database> database_;
  std::string catalog_;
  Log& log_;
  Micros minute_began_ = 0;
  std::map<size_t, Alike> alike_;  // By a hash of all but the time.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<AuditEntry> waiting_;
  bool stopping_ = false;
  std::thread writer_;
};

void CreateAuditTable(Database& database);

}  // namespace cupel
