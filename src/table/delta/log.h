// The files under _delta_log/, as they were when it was listed: commits and checkpoints.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/storage.h"
#include "table/delta/actions.h"
#include "table/delta/commit_info.h"
#include "table/delta/parquet_access.h"

namespace cupel::delta {

class DeltaLog {
 public:
  enum class Extent {
    kWhole,
    kRecent,  // From the checkpoint that _last_checkpoint names.
  };
  DeltaLog(std::string table_location, Storage& storage, Extent extent = Extent::kWhole);

  const std::string& table_location() const { return table_location_; }
  const std::map<int64_t, FileInfo>& commits() const { return commits_; }
  // Only those that have all their parts.
  const std::map<int64_t, std::vector<FileInfo>>& checkpoints() const { return checkpoints_; }
  int64_t latest() const;           // -1 when there is no log.
  int64_t last_checkpoint() const;  // -1 when there is none.
  std::string CommitLocation(int64_t version) const;

  // The first commit that is needed to read `version` and is not there.
  std::optional<int64_t> FirstMissing(int64_t version) const;
  // Throws kData when a file that it needs is missing or damaged.
  LogState ReadState(int64_t version, ParquetAccess& parquet) const;
  std::vector<Action> ReadCommit(int64_t version) const;
  CommitInfo ReadInfo(int64_t version) const;
  // Throws kConflict when the commit is another writer's.
  CommitInfo ReadOwnInfo(int64_t version) const;

  // False when that version exists. REQUIRES: `info` has a mark.
  bool WriteCommit(const CommitInfo& info, const std::vector<Action>& actions);
  // It may add a commit, which changes no row. REQUIRES: the latest commit is ours.
  void WriteCheckpoint(const LogState& state, ParquetAccess& parquet);
  // Brings _last_checkpoint up to date, should a crash have left it behind.
  void PointToLastCheckpoint(ParquetAccess& parquet);
  // Whether _last_checkpoint, where readers start, is missing or names a checkpoint that exists.
  bool HintIsSound() const;

 private:
  void Index(std::vector<FileInfo> files);
  std::optional<int64_t> ReadHint() const;
  void RestateVectors(const LogState& head);
  std::vector<Action> ReadCheckpoint(const std::vector<FileInfo>& parts,
                                     ParquetAccess& parquet) const;

  std::string table_location_;
  std::string folder_;
  Storage* storage_;
  std::map<int64_t, FileInfo> commits_;
  std::map<int64_t, std::vector<FileInfo>> checkpoints_;
};

}  // namespace cupel::delta
