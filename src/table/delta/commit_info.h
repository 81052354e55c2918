// The first line of a commit: who made it and when. In a mirror it also says what the version
// shows, so that the next commit can be made without replaying the log.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/time.h"

namespace cupel::delta {

struct MirrorMark {
  int64_t version = 0;  // Of this commit: a copy under another number is not ours.
  std::string table_uuid;
  int64_t table_version = 0;
  std::optional<int64_t> snapshot;
  std::string layout;    // Layout::fingerprint.
  std::string metadata;  // A hash of the metaData action in force.
  bool partitioned = false;
  bool by_id = false;
  bool deletes = false;            // Whether a delete file applies to any data file.
  std::set<std::string> features;  // The writer features in force.
  int64_t layout_since = 0;        // Readers must start from a checkpoint no older than this.
};

struct CommitInfo {
  std::optional<Micros> time;
  std::string operation;
  std::string writer;
  std::optional<MirrorMark> mark;  // Empty in another writer's commit.
};

// Of the first line that has one. What cannot be understood is left empty: the protocol allows
// anything here.
CommitInfo ParseCommitInfo(std::string_view lines);
// REQUIRES: it has a time and a mark.
std::string FormatCommitInfo(const CommitInfo& info);

}  // namespace cupel::delta
