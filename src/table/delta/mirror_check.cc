#include "table/delta/mirror_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/ids.h"
#include "base/text.h"
#include "storage/location.h"
#include "table/delta/commit_plan.h"
#include "table/delta/layout.h"
#include "table/delta/log.h"
#include "table/delta/statistics.h"

namespace cupel::delta {
namespace {

bool IsOurs(const DeltaLog& log, int64_t version) {
  const std::optional<MirrorMark> mark = log.ReadInfo(version).mark;
  return mark && mark->version == version;
}

// An add keeps the statistics that it was written with, which may lack a newer column's.
bool StatsAgree(const std::string& found, const std::string& expected, const MappedSchema& mapped) {
  if (found == expected) return true;
  DataFile ours;
  DataFile theirs;
  ParseStats(expected, mapped, ours);
  ParseStats(found, mapped, theirs);
  return ours.rows == theirs.rows && std::ranges::all_of(theirs.stats, [&](const auto& entry) {
           const ColumnStats& a = entry.second;
           const ColumnStats& b = ours.stats.at(entry.first);
           const auto same = [](const Value& x, const Value& y) {
             return IsNull(x) || IsNull(y) || x == y;
           };
           return same(a.lower, b.lower) && same(a.upper, b.upper) &&
                  (!a.nulls || !b.nulls || a.nulls == b.nulls);
         });
}

class MirrorCheck {
 public:
  MirrorCheck(const Table& table, Storage& storage, ParquetAccess& parquet)
      : table_(table),
        storage_(storage),
        parquet_(parquet),
        folder_(JoinLocation(table.location(), "_delta_log")),
        log_(table.location(), storage) {}

  std::vector<MirrorFault> Run(bool every_version) && {
    CheckSequence();
    try {
      if (faults_.empty()) CheckLatest();
      if (faults_.empty() && every_version) ReadEveryFile();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted || error.kind() == ErrorKind::kUnsupported) throw;
      Fault(folder_, fmt::format("the Delta log cannot be read: {}", error.what()));
    }
    return std::move(faults_);
  }

 private:
  void Fault(std::string file, std::string problem) {
    faults_.push_back({.file = std::move(file), .problem = std::move(problem)});
  }

  void CheckSequence() {
    if (log_.commits().empty()) return Fault(folder_, "the Delta log is missing");
    const auto missing = [&](int64_t version) {
      Fault(log_.CommitLocation(version), fmt::format("Delta commit {} is missing", version));
    };
    int64_t next = log_.checkpoints().empty() ? 0 : log_.commits().begin()->first;
    for (const auto& [version, file] : log_.commits()) {
      if (version != next) missing(next);
      if (!IsOurs(log_, version)) {
        Fault(file.location,
              fmt::format("Delta commit {} is foreign: Cupel did not write it", version));
      }
      next = version + 1;
    }
    if (next <= log_.latest()) missing(next);
    if (!log_.HintIsSound()) {
      Fault(JoinLocation(folder_, "_last_checkpoint"),
            "it does not name a Delta checkpoint that is there");
    }
  }

  void CheckLatest() {
    const MirrorMark mark = log_.ReadOwnInfo(log_.latest()).mark.value_or(MirrorMark{});
    const Snapshot* snapshot = table_.current_snapshot();
    const Layout layout(table_, mark.partitioned, mark.by_id);
    LogState state = log_.ReadState(log_.latest(), parquet_);
    if (mark.snapshot != (snapshot == nullptr ? std::nullopt : std::optional(snapshot->id)) ||
        state.metadata != layout.metadata()) {
      return Fault(
          log_.CommitLocation(log_.latest() + 1),
          fmt::format("the Delta log ends at version {}, which is not the Iceberg table as "
                      "it stands: a commit is missing",
                      log_.latest()));
    }
    if (FormatAction(state.protocol.value_or(Protocol{})) !=
        FormatAction(ProtocolWith(mark.features))) {
      Fault(folder_, "the Delta protocol is not the one that Cupel wrote");
    }
    CheckFiles(layout, state);
  }

  void CheckFiles(const Layout& layout, LogState& state) {
    const Scan scan = table_.PlanScan();
    std::vector<const ScanTask*> tasks;
    tasks.reserve(scan.tasks.size());
    for (const ScanTask& task : scan.tasks) tasks.push_back(&task);
    std::map<std::string, std::vector<int64_t>> deleted = DeletedRows(tasks, parquet_);
    for (const ScanTask& task : scan.tasks) {
      const std::string& location = task.file.location;
      const AddFile expected = layout.Add(task.file);
      const auto found = state.files.extract(PercentDecode(expected.path));
      if (!found) {
        Fault(location, "Iceberg has this file, and Delta does not");
        continue;
      }
      const AddFile& add = found.mapped().add;
      if (add.bytes != expected.bytes || add.partition_values != expected.partition_values ||
          !StatsAgree(add.stats, expected.stats, layout.schema())) {
        Fault(location, "Delta and Iceberg differ on this file's size, partition or statistics");
      }
      const std::vector<int64_t> rows = add.vector
                                            ? ReadVector(*add.vector, table_.location(), storage_)
                                            : std::vector<int64_t>();
      if (rows != deleted[location])
        Fault(location, "Delta and Iceberg delete different rows of this file");
    }
    for (const auto& [path, file] : state.files) {
      Fault(LocationOfPath(table_.location(), file.add.path),
            "Delta has this file, and Iceberg does not");
    }
  }

  void ReadEveryFile() {
    for (const auto& [version, file] : log_.commits()) log_.ReadCommit(version);
    for (const auto& [version, parts] : log_.checkpoints()) log_.ReadState(version, parquet_);
  }

  const Table& table_;
  Storage& storage_;
  ParquetAccess& parquet_;
  std::string folder_;
  DeltaLog log_;
  std::vector<MirrorFault> faults_;
};

// The last version that the mirror is known to have had, whatever is left of it.
int64_t LastUsed(const DeltaLog& log, const Table& table) {
  return std::max(log.latest(), log.latest() < 0 ? -1 : table.version());
}

}  // namespace

std::vector<MirrorFault> CheckMirror(const Table& table, Storage& storage, ParquetAccess& parquet,
                                     bool every_version) {
  return MirrorCheck(table, storage, parquet).Run(every_version);
}

std::vector<std::string> RewriteMirror(const Table& table, Storage& storage,
                                       ParquetAccess& parquet) {
  DeltaLog log(table.location(), storage);
  const int64_t version = LastUsed(log, table) + 1;
  const CommitPlan plan = PlanCommit(table, version, std::nullopt, {}, parquet);
  std::vector<std::string> set_aside;
  const std::string aside = JoinLocation(table.location(), "_set_aside/" + Hex(RandomBytes(4)));
  for (const auto& [number, file] : log.commits()) {
    if (IsOurs(log, number)) continue;
    set_aside.push_back(JoinLocation(aside, NameOf(file.location)));
    storage.Copy(file.location, set_aside.back());
  }
  storage.Sync();

  const std::vector<FileInfo> old =
      storage.List(JoinLocation(table.location(), "_delta_log"), /*recursive=*/true);
  plan.vectors.Write(table.location(), storage);
  if (!log.WriteCommit(plan.info, plan.actions)) {
    throw Error(
        ErrorKind::kConflict,
        fmt::format("another writer has just made {}", WithoutSecrets(log.CommitLocation(version))),
        "stop it, then try again");
  }
  LogState state{.version = version};
  state.Apply(plan.actions);
  log.WriteCheckpoint(state, parquet);
  for (const FileInfo& file : old) {
    if (NameOf(file.location) != "_last_checkpoint") storage.Remove(file.location);
  }
  return set_aside;
}

}  // namespace cupel::delta
