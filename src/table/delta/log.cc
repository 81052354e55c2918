#include "table/delta/log.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "storage/location.h"

namespace cupel::delta {
namespace {

constexpr size_t kVersionDigits = 20;
constexpr int64_t kInfoBytes = 4096;  // Our own first line always fits.
constexpr const char* kHintName = "_last_checkpoint";

std::string Padded(int64_t version) { return fmt::format("{:020}", version); }

// How many files make up the checkpoint that a file belongs to; 0 when it belongs to none. After
// the version come "checkpoint", then nothing, a UUID, or a part's number and the count of parts.
int64_t CheckpointParts(const std::vector<std::string>& words) {
  if (words.size() < 3 || words[1] != "checkpoint") return 0;
  if (words.size() == 4 && words.back() == "json") return 1;
  if (words.back() != "parquet" || words.size() > 5) return 0;
  return words.size() < 5 ? 1 : ParseInteger(words[3]).value_or(0);
}

}  // namespace

DeltaLog::DeltaLog(std::string table_location, Storage& storage, Extent extent)
    : table_location_(std::move(table_location)),
      folder_(JoinLocation(table_location_, "_delta_log")),
      storage_(&storage) {
  if (const std::optional<int64_t> hint = extent == Extent::kRecent ? ReadHint() : std::nullopt) {
    Index(storage.ListAfter(folder_, Padded(*hint)));
    if (checkpoints_.contains(*hint)) return;
  }
  Index(storage.List(folder_, /*recursive=*/false));
}

void DeltaLog::Index(std::vector<FileInfo> files) {
  std::map<std::pair<int64_t, int64_t>, std::vector<FileInfo>> parts;  // By version and count.
  for (FileInfo& file : files) {
    const std::vector<std::string> words = Split(NameOf(file.location), '.');
    if (words.empty() || words[0].size() != kVersionDigits) continue;
    const int64_t version = ParseInteger(words[0]).value_or(-1);
    if (version < 0 || version == INT64_MAX) continue;
    if (words.size() == 2 && words[1] == "json") {
      commits_[version] = std::move(file);
    } else if (const int64_t count = CheckpointParts(words); count > 0) {
      std::vector<FileInfo>& found = parts[{version, count}];
      found.push_back(std::move(file));
      if (std::ssize(found) == count) checkpoints_.try_emplace(version, found);
    }
  }
}

std::optional<int64_t> DeltaLog::ReadHint() const {
  try {
    const Json hint = ParseJson(storage_->Read(JoinLocation(folder_, kHintName)), kHintName);
    const auto version = hint.find("version");
    if (version != hint.end() && version->is_number_integer()) return version->get<int64_t>();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound && error.kind() != ErrorKind::kData) throw;
  }
  return std::nullopt;
}

bool DeltaLog::HintIsSound() const {
  if (!storage_->Stat(JoinLocation(folder_, kHintName))) return true;
  const std::optional<int64_t> hint = ReadHint();
  return hint && (checkpoints_.contains(*hint) ||
                  DeltaLog(table_location_, *storage_).checkpoints_.contains(*hint));
}

int64_t DeltaLog::latest() const {
  return std::max(last_checkpoint(), commits_.empty() ? -1 : commits_.rbegin()->first);
}

int64_t DeltaLog::last_checkpoint() const {
  return checkpoints_.empty() ? -1 : checkpoints_.rbegin()->first;
}

std::string DeltaLog::CommitLocation(int64_t version) const {
  return JoinLocation(folder_, Padded(version) + ".json");
}

std::optional<int64_t> DeltaLog::FirstMissing(int64_t version) const {
  const auto after = checkpoints_.upper_bound(version);
  const int64_t first = after == checkpoints_.begin() ? 0 : std::prev(after)->first + 1;
  for (int64_t next = first; next <= version; ++next) {
    // A listing may pass over a file that is made while it runs, and still show a later one.
    if (!commits_.contains(next) && !storage_->Stat(CommitLocation(next))) return next;
  }
  return std::nullopt;
}

std::vector<Action> DeltaLog::ReadCheckpoint(const std::vector<FileInfo>& parts,
                                             ParquetAccess& parquet) const {
  const std::string& first = parts.front().location;
  const auto read_parquet = [&](const std::vector<std::string>& locations) {
    return ParseActions(Join(parquet.ReadCheckpoint(locations), "\n"), locations.front());
  };
  std::vector<std::string> locations;
  locations.reserve(parts.size());
  for (const FileInfo& part : parts) locations.push_back(part.location);
  std::vector<Action> actions = first.ends_with(".json")
                                    ? ParseActions(storage_->Read(first), first)
                                    : read_parquet(locations);
  std::vector<std::string> sidecars;
  for (const Action& action : actions) {
    if (const auto* sidecar = std::get_if<Sidecar>(&action)) {
      sidecars.push_back(
          JoinLocation(folder_, "_sidecars/" + NameOf(PercentDecode(sidecar->path))));
    }
  }
  if (!sidecars.empty()) std::ranges::move(read_parquet(sidecars), std::back_inserter(actions));
  return actions;
}

LogState DeltaLog::ReadState(int64_t version, ParquetAccess& parquet) const {
  if (const std::optional<int64_t> missing = FirstMissing(version)) {
    throw Error(ErrorKind::kData, fmt::format("{} is missing from the Delta log",
                                              WithoutSecrets(CommitLocation(*missing))));
  }
  LogState state;
  if (const auto after = checkpoints_.upper_bound(version); after != checkpoints_.begin()) {
    state.version = std::prev(after)->first;
    state.Apply(ReadCheckpoint(std::prev(after)->second, parquet));
  }
  while (state.version < version) state.Apply(ReadCommit(++state.version));
  if (!state.protocol || !state.metadata) {
    throw Error(ErrorKind::kData, fmt::format("{} has no {} action", WithoutSecrets(folder_),
                                              state.protocol ? "metaData" : "protocol"));
  }
  return state;
}

std::vector<Action> DeltaLog::ReadCommit(int64_t version) const {
  const std::string location = CommitLocation(version);
  const std::string lines = storage_->Read(location);
  if (Trim(lines).empty()) {
    throw Error(ErrorKind::kData, fmt::format("{} is empty", WithoutSecrets(location)));
  }
  return ParseActions(lines, location);
}

CommitInfo DeltaLog::ReadInfo(int64_t version) const {
  const std::string location = CommitLocation(version);
  const std::string start = storage_->ReadRange(location, 0, kInfoBytes);
  const CommitInfo info = ParseCommitInfo(start);
  return info.time || std::ssize(start) < kInfoBytes ? info
                                                     : ParseCommitInfo(storage_->Read(location));
}

CommitInfo DeltaLog::ReadOwnInfo(int64_t version) const {
  CommitInfo info = ReadInfo(version);
  if (info.mark && info.mark->version == version) return info;
  throw Error(ErrorKind::kConflict,
              fmt::format("{} is a foreign commit{}: only Cupel may write to a Delta mirror",
                          WithoutSecrets(CommitLocation(version)),
                          info.writer.empty() || info.mark ? "" : ", made by " + info.writer),
              "`cupel repair` sets it aside and writes the mirror again from the Iceberg table");
}

bool DeltaLog::WriteCommit(const CommitInfo& info, const std::vector<Action>& actions) {
  const int64_t version = info.mark.value_or(MirrorMark{}).version;
  std::string lines = FormatCommitInfo(info) + '\n';
  for (const Action& action : actions) lines += FormatAction(action) + '\n';
  const std::string location = CommitLocation(version);
  if (!storage_->WriteNew(location, lines)) return false;
  commits_[version] = {.location = location, .size = std::ssize(lines)};
  return true;
}

// Trino 434 drops the deletion vectors of a checkpoint, and would show the deleted rows again. So a
// commit after the newest checkpoint always adds those files once more, as the protocol allows.
void DeltaLog::RestateVectors(const LogState& head) {
  std::vector<Action> adds;
  for (const AddFile* add : head.InOrder()) {
    if (add->vector) std::get<AddFile>(adds.emplace_back(*add)).data_change = false;
  }
  if (adds.empty()) return;
  CommitInfo info = ReadOwnInfo(head.version);
  info.operation = "RESTATE DELETION VECTORS";
  if (info.mark) ++info.mark->version;
  if (!WriteCommit(info, adds)) {
    throw Error(ErrorKind::kConflict,
                fmt::format("another writer has just made {}",
                            WithoutSecrets(CommitLocation(head.version + 1))));
  }
}

// Tombstones are left out. They serve only Delta's own vacuum, which a mirror refuses.
void DeltaLog::WriteCheckpoint(const LogState& state, ParquetAccess& parquet) {
  if (state.version == latest()) {
    RestateVectors(state);
  } else if (state.version > last_checkpoint()) {
    RestateVectors(ReadState(latest(), parquet));
  }
  std::vector<std::string> actions = {FormatAction(state.protocol.value_or(Protocol{})),
                                      FormatAction(state.metadata.value_or(Metadata{}))};
  for (const AddFile* file : state.InOrder()) {
    AddFile add = *file;
    add.data_change = false;
    actions.push_back(FormatAction(add));
  }
  const std::string location = JoinLocation(folder_, Padded(state.version) + ".checkpoint.parquet");
  parquet.WriteCheckpoint(location, actions);
  checkpoints_[state.version] = {{.location = location}};
  if (last_checkpoint() > state.version) return;
  storage_->Replace(JoinLocation(folder_, kHintName),
                    fmt::format(R"({{"version":{},"size":{}}})", state.version, actions.size()));
}

void DeltaLog::PointToLastCheckpoint(ParquetAccess& parquet) {
  if (ReadHint().value_or(-1) >= last_checkpoint()) return;
  WriteCheckpoint(ReadState(last_checkpoint(), parquet), parquet);
}

}  // namespace cupel::delta
