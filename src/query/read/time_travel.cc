#include "query/read/time_travel.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "table/iceberg/metadata.h"

namespace cupel::sql {
namespace {

Micros TimeOf(const Moment& moment) {
  if (const std::optional<Micros> time = ParseTimestamp(moment.value)) return *time;
  throw Error(ErrorKind::kSql, fmt::format("\"{}\" is not a time", moment.value),
              "write it as in AT (TIMESTAMP => '2026-01-31 05:00:00')");
}

int64_t NumberOf(const Moment& moment) {
  if (const std::optional<int64_t> number = ParseInteger(moment.value)) return *number;
  throw Error(ErrorKind::kSql,
              fmt::format("the {} \"{}\" is not a whole number", moment.unit, moment.value));
}

const Snapshot* AtRun(const Table& table, RunId id, Catalog* catalog) {
  if (catalog == nullptr) throw Error(ErrorKind::kSql, "only this warehouse's tables have runs");
  const std::optional<RunRecord> run = catalog->FindRun(id);
  if (!run) {
    throw Error(ErrorKind::kNotFound, fmt::format("there is no run {}", id),
                "`cupel history` lists the runs");
  }
  if (!table.pipeline_owned()) return &table.SnapshotAt(run->ended_at);
  const std::string name = table.name().ToString();
  const std::map<TableName, RunStep> steps = catalog->StepsAsOf(id);
  const auto step = steps.find(table.name());
  if (step == steps.end()) {
    throw Error(ErrorKind::kNotFound, fmt::format("{} did not exist after run {}", name, id));
  }
  if (!step->second.snapshot) return nullptr;
  if (const Snapshot* snapshot = table.FindContent(*step->second.snapshot)) return snapshot;
  throw Error(ErrorKind::kNotFound,
              fmt::format("the snapshot of {} after run {} has expired", name, id),
              "`cupel maintain` removes old snapshots; a tag keeps one");
}

const Snapshot* AtRef(const Table& table, const std::string& name) {
  if (const Snapshot* snapshot = table.FindRef(name)) return snapshot;
  std::vector<std::string> names;
  for (const auto& [known, ref] : table.metadata().refs) names.push_back(known);
  throw Error(ErrorKind::kNotFound,
              fmt::format("{} has no tag \"{}\"", table.name().ToString(), name),
              DidYouMean(name, names));
}

}  // namespace

const Snapshot* SnapshotAt(const Table& table, const Moment& moment, Catalog* catalog) {
  if (moment.unit == kBeforeAnySnapshot) return nullptr;
  if (moment.unit == "timestamp") return &table.SnapshotAt(TimeOf(moment));
  if (moment.unit == "run") return AtRun(table, NumberOf(moment), catalog);
  const std::optional<SnapshotId> id = ParseInteger(moment.value);
  if (moment.unit == "tag" || !id) return AtRef(table, moment.value);
  if (const Snapshot* snapshot = table.FindSnapshot(*id)) return snapshot;
  throw Error(ErrorKind::kNotFound,
              fmt::format("{} has no snapshot {}: it has expired, or never existed",
                          table.name().ToString(), *id),
              fmt::format("{}.\"{}$snapshots\" lists those that are kept", table.name().schema,
                          table.name().name));
}

delta::VersionChoice DeltaVersionAt(const Table* mirrored, const Moment& moment, Catalog* catalog) {
  if (moment.unit == "timestamp") return {.time = TimeOf(moment)};
  if (mirrored == nullptr) {
    if (moment.unit == "version") return {.version = NumberOf(moment)};
    throw Error(ErrorKind::kSql, fmt::format("a Delta table has no {}s", moment.unit));
  }
  // Snapshot ids are drawn at random from 63 bits, and versions count from 0.
  const std::optional<int64_t> number = ParseInteger(moment.value);
  if (moment.unit == "version" && number && *number <= INT32_MAX) return {.version = number};
  const Snapshot* snapshot = SnapshotAt(*mirrored, moment, catalog);
  if (snapshot == nullptr) return {.version = 0};
  return {.snapshot = snapshot->id};
}

}  // namespace cupel::sql
