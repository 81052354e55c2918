// The checks of a table's files as bytes.
#include <fmt/format.h>

#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "catalog/cut_loads.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/parquet/seal.h"
#include "ingest/originals.h"
#include "inspect/verify/checks.h"
#include "storage/location.h"
#include "table/iceberg/planning.h"

namespace cupel::verify {
namespace {

// The files of the current snapshot, with their recorded sizes.
std::map<std::string, int64_t> CurrentFiles(const Scan& scan) {
  std::map<std::string, int64_t> files;
  for (const ScanTask& task : scan.tasks) {
    files[NormalLocation(task.file.location)] = task.file.bytes;
    for (const auto& deletes : task.deletes)
      files[NormalLocation(deletes->location)] = deletes->bytes;
  }
  return files;
}

// By location. An undone load's original may have gone with its snapshot.
std::map<std::string, Load> Originals(const Table& table, Lakehouse& lakehouse) {
  std::map<std::string, Load> originals;
  for (const Load& load : lakehouse.catalog().Loads(table.name())) {
    if (load.undone || load.original.empty()) continue;
    originals[ResolveLocation(lakehouse.warehouse().options().location, load.original)] =
        AsKept(load);
  }
  return originals;
}

std::string OriginalRemedy(const Load& load) {
  if (CutOf(load)) return "restore the file from a backup that was made after its erasure";
  return fmt::format("copy {} there as it first arrived, with SHA-256 {}", load.source,
                     load.sha256);
}

// Why the rows cannot be read; empty when they can.
std::string DecodeError(const Scan& scan, duck::Session& session) {
  try {
    session.Query("SELECT max(hash(*COLUMNS(*))) FROM " + duck::ScanSql(session, scan));
    return {};
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    return error.what();
  }
}

}  // namespace

Findings CheckDecoding(const Subject& subject, duck::Session& session) {
  const std::string whole = DecodeError(subject.scan, session);
  if (whole.empty()) return {};
  Findings findings;
  Scan one = subject.scan;
  for (const ScanTask& task : subject.scan.tasks) {
    one.tasks = {task};
    if (const std::string cause = DecodeError(one, session); !cause.empty()) {
      findings.push_back(
          {task.file.location, "it cannot be decoded: " + cause, RestoreRemedy(*subject.table)});
    }
  }
  if (findings.empty()) throw Error(ErrorKind::kData, whole);
  return findings;
}

std::string RestoreRemedy(const Table& table) {
  if (table.pipeline_owned() && table.name().layer() != Layer::kBronze) {
    return "restore the file from a backup, or rebuild the table with `cupel run --full`";
  }
  return "restore the file from a backup";
}

Findings CheckFiles(const Subject& subject, Lakehouse& lakehouse) {
  const Table& table = *subject.table;
  std::map<std::string, int64_t> listed;
  if (lakehouse.warehouse().InOwnFolder(table)) {
    for (FileInfo& file : lakehouse.storage().List(table.location(), /*recursive=*/true)) {
      listed[std::move(file.location)] = file.size;
    }
  }
  const auto size_of = [&](const std::string& location) -> std::optional<int64_t> {
    if (const auto found = listed.find(location); found != listed.end()) return found->second;
    const std::optional<FileInfo> file = lakehouse.storage().Stat(location);
    return file ? std::optional(file->size) : std::nullopt;
  };

  const std::map<std::string, Load> originals = Originals(table, lakehouse);
  std::map<std::string, int64_t> expected = CurrentFiles(subject.scan);
  for (const auto& [location, load] : originals) expected[location] = load.bytes;
  Findings findings;
  for (const auto& [location, bytes] : expected) {
    const std::optional<int64_t> size = size_of(location);
    if (size == bytes) continue;
    const auto original = originals.find(location);
    findings.push_back(
        {location,
         size ? fmt::format("the file has {}, not the recorded {}", Counted(*size, "byte"),
                            FormatCount(bytes))
              : "the file is missing",
         original == originals.end() ? RestoreRemedy(table) : OriginalRemedy(original->second)});
  }
  return findings;
}

Findings CheckHistory(const Subject& subject, Lakehouse& lakehouse) {
  const Table& table = *subject.table;
  const std::string remedy = fmt::format(
      "restore the file from a backup, or give up those snapshots with `cupel maintain {} "
      "--keep-snapshots 1`",
      table.name().ToString());
  std::set<std::string> needed;
  try {
    needed = iceberg::ReachableFiles(table);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound && error.kind() != ErrorKind::kData) throw;
    return {{table.metadata_location(),
             fmt::format("an earlier snapshot cannot be read: {}", error.what()), remedy}};
  }
  for (const auto& [location, bytes] : CurrentFiles(subject.scan)) needed.erase(location);
  if (lakehouse.warehouse().InOwnFolder(table)) {
    for (const FileInfo& file : lakehouse.storage().List(table.location(), /*recursive=*/true)) {
      needed.erase(file.location);
    }
  }
  Findings findings;
  for (const std::string& location : needed) {
    // Later commits remove old metadata files, which no snapshot needs.
    if (location.ends_with(".metadata.json") || lakehouse.storage().Stat(location)) continue;
    findings.push_back({location, "the file is missing, and an earlier snapshot needs it", remedy});
  }
  return findings;
}

Findings CheckBytes(const Subject& subject, Lakehouse& lakehouse, duck::Session& session) {
  const std::map<std::string, Load> originals = Originals(*subject.table, lakehouse);
  std::map<std::string, int64_t> sizes = CurrentFiles(subject.scan);
  for (const auto& [location, load] : originals) sizes[location] = load.bytes;
  const std::vector<std::pair<std::string, int64_t>> files(sizes.begin(), sizes.end());
  Findings findings(files.size());
  ParallelFor(files.size(), lakehouse.context().threads, [&](size_t i) {
    lakehouse.context().cancellation.Check();
    const auto& [location, size] = files[i];
    if (const auto load = originals.find(location); load != originals.end()) {
      if (bronze::HashOfFile(location, lakehouse) == load->second.sha256) return;
      findings[i] = {
          location,
          fmt::format("its bytes are not those of load {}: the hash differs", load->second.id),
          OriginalRemedy(load->second)};
    } else if (parquet::SealIsBroken(lakehouse.storage(), location, size)) {
      findings[i] = {location, "its bytes are not those that were written: the checksum differs",
                     RestoreRemedy(*subject.table)};
    }
  });
  std::erase_if(findings, [](const Finding& finding) { return finding.file.empty(); });
  return findings.empty() ? CheckDecoding(subject, session) : findings;
}

}  // namespace cupel::verify
