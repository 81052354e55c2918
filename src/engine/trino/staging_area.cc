#include "engine/trino/staging_area.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/ids.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"
#include "storage/location.h"

namespace cupel::trino {
namespace {

// Nested as a table's files are, so that local storage removes the folders as they empty.
constexpr const char* kRoot = "_staging/_iceberg";
// The first file of an area and the last, by which its schema is found again.
constexpr const char* kMarker = "in-use";
constexpr int kRemovers = 8;
// From this release on, the size of files is a property of the table. And text is written as
// DELTA_LENGTH_BYTE_ARRAY unless that is switched off, which Spark's Iceberg reader fails on.
constexpr int kNewWriterRelease = 482;

std::string SchemaOf(const std::string& id) { return std::string(kStagingSchemaPrefix) + id; }
std::string SourceOf(const std::string& id) { return "cupel-" + id; }

// An id is <slot>_<random>. Locks go by slot, so that there are only ever a few of them.
std::string SlotOf(const std::string& id) { return id.substr(0, id.find('_')); }

std::unique_ptr<Lock> TryLock(Warehouse& warehouse, const std::string& id) {
  return warehouse.catalog().production().TryLock("staging." + SlotOf(id),
                                                  Database::LockMode::kExclusive);
}

std::string ClaimId(Warehouse& warehouse, std::unique_ptr<Lock>& lock) {
  for (int slot = 0;; ++slot) {
    std::string id = fmt::format("{}_{}", slot, Hex(RandomBytes(8)));
    lock = TryLock(warehouse, id);
    if (lock) return id;
  }
}

// A dead client's statement would go on writing for minutes.
void KillStatements(Client& client, const std::string& id) {
  const Answer running = client.Run(
      "SELECT query_id FROM system.runtime.queries WHERE state NOT IN ('FINISHED', 'FAILED') AND "
      "source = " +
      QuoteText(SourceOf(id)));
  for (const Json& row : running.rows) {
    try {
      client.Run(fmt::format("CALL system.runtime.kill_query({}, 'its client is gone')",
                             QuoteText(row.at(0).get<std::string>())));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kSql) throw;  // It has ended meanwhile.
    }
  }
}

}  // namespace

StagingArea::StagingArea(const Server& server, Warehouse& warehouse, Context& context)
    : warehouse_(warehouse),
      context_(context),
      id_(ClaimId(warehouse, lock_)),
      client_(server, SourceOf(id_), context.log, context.cancellation) {
  // First, so that nothing is written for a cluster that cannot be reached.
  const std::string version = client_.Run("SELECT version()").rows.at(0).at(0);
  std::from_chars(version.data(), version.data() + version.size(), release_);
  ClearAbandoned();
  warehouse_.storage().Replace(JoinLocation(FolderOf(id_), kMarker), "");
  client_.Run("CREATE SCHEMA " + SchemaOf(id_));
}

StagingArea::~StagingArea() {
  try {
    Cancellation never;
    Client client(client_.server(), SourceOf(id_), context_.log, never);
    Clear(client, id_);
  } catch (const std::exception& error) {
    context_.log.Debug(fmt::format("staging is left for the next run to clear: {}", error.what()));
  }
}

StagingTable StagingArea::NewTable() {
  const std::string name = fmt::format("t{}", ++tables_);
  return {name, SchemaOf(id_) + "." + name, JoinLocation(FolderOf(id_), name)};
}

void StagingArea::Register(const StagingTable& table, const std::string& metadata_location) {
  try {
    client_.Run(fmt::format("CALL system.register_table({}, {}, {}, {})", QuoteText(SchemaOf(id_)),
                            QuoteText(table.name), QuoteText(table.folder),
                            QuoteText(NameOf(metadata_location))));
  } catch (const Error& error) {
    if (!error.hint().empty() || error.kind() == ErrorKind::kInterrupted) throw;
    throw Error(
        ErrorKind::kIo, error.what(),
        fmt::format("Trino must be able to read and write {}", warehouse_.options().location));
  }
}

Answer StagingArea::Write(const std::string& sql, int64_t file_bytes) {
  const std::string catalog = client_.server().catalog + ".";
  std::map<std::string, std::string> session = {
      {catalog + "collect_extended_statistics_on_write", "false"}};
  if (release_ >= kNewWriterRelease) {
    session[catalog + "parquet_writer_delta_length_byte_array_encoding_enabled"] = "false";
  } else if (file_bytes > 0) {
    session[catalog + "target_max_file_size"] = fmt::format("{}B", file_bytes);
  }
  // None of them changes a row, and a statement that names an unknown one has not started.
  for (;;) {
    std::erase_if(session, [&](const auto& entry) { return unknown_.contains(entry.first); });
    try {
      return client_.Run(sql, session);
    } catch (const Error& error) {
      const std::string message = error.what();
      const auto refused = std::ranges::find_if(session, [&](const auto& entry) {
        return message.find(entry.first) != std::string::npos;
      });
      if (error.kind() != ErrorKind::kSql || refused == session.end()) throw;
      unknown_.insert(refused->first);
    }
  }
}

void StagingArea::ClearAbandoned() {
  const std::string root = JoinLocation(warehouse_.options().location, kRoot);
  std::set<std::string> ids;
  for (const FileInfo& file : warehouse_.storage().List(root, /*recursive=*/true)) {
    ids.insert(Split(file.location.substr(root.size() + 1), '/').at(0));
  }
  for (const std::string& id : ids) {
    const auto lock = TryLock(warehouse_, id);
    if (!lock && SlotOf(id) != SlotOf(id_)) continue;
    KillStatements(client_, id);
    Clear(client_, id);
  }
}

void StagingArea::Clear(Client& client, const std::string& id) {
  const std::string schema = QuoteText(SchemaOf(id));
  // Never DROP TABLE, which deletes files: some of these tables list the warehouse's own.
  for (const Json& row :
       client.Run("SELECT table_name FROM information_schema.tables WHERE table_schema = " + schema)
           .rows) {
    client.Run(fmt::format("CALL system.unregister_table({}, {})", schema,
                           QuoteText(row.at(0).get<std::string>())));
  }
  client.Run("DROP SCHEMA IF EXISTS " + QuoteName(SchemaOf(id)));
  Storage& storage = warehouse_.storage();
  const std::string marker = JoinLocation(FolderOf(id), kMarker);
  const std::vector<FileInfo> files = storage.List(FolderOf(id), /*recursive=*/true);
  ParallelFor(files.size(), kRemovers, [&](size_t i) {
    if (files[i].location != marker) storage.Remove(files[i].location);
  });
  storage.Remove(marker);
}

std::string StagingArea::FolderOf(const std::string& id) const {
  return JoinLocation(JoinLocation(warehouse_.options().location, kRoot), id);
}

}  // namespace cupel::trino
