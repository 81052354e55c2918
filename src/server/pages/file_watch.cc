#include "server/pages/file_watch.h"

#include <fmt/format.h>

#include "base/text.h"
#include "storage/location.h"

namespace cupel::server::pages {
namespace {

constexpr int64_t kRestPerLook = 20;  // So that looking takes a twentieth of the time at most.

std::optional<Error> Look(Lakehouse& lakehouse, const TableName& name) {
  const TablePtr table = lakehouse.warehouse().Find(name);
  if (!table) return std::nullopt;
  const Scan scan = table->PlanScan();
  std::map<std::string, int64_t> sizes;
  for (const FileInfo& file : lakehouse.storage().List(table->location(), /*recursive=*/true)) {
    sizes[file.location] = file.size;
  }
  for (const ScanTask& task : scan.tasks) {
    const std::string& location = task.file.location;
    if (const auto listed = sizes.find(location);
        listed != sizes.end() && listed->second == task.file.bytes) {
      continue;
    }
    // It may lie outside the table's folder.
    const std::optional<FileInfo> file = lakehouse.storage().Stat(location);
    if (file && file->size == task.file.bytes) continue;
    return Error(ErrorKind::kData,
                 fmt::format("the data file {} {}", NameOf(location),
                             file ? "has not the size that was recorded" : "is missing"),
                 "`cupel verify` lists all that is wrong, and how to mend it");
  }
  return std::nullopt;
}

}  // namespace

std::optional<Error> FileWatch::Damage(Lakehouse& lakehouse, const TableName& name) {
  const std::scoped_lock lock(mutex_);
  Answer& answer = answers_[name];
  const Micros start = SteadyNow();
  if (start < answer.good_until) return answer.damage;
  try {
    answer.damage = Look(lakehouse, name);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    answer.damage = error;
  }
  answer.good_until = start + (kRestPerLook * (SteadyNow() - start));
  return answer.damage;
}

}  // namespace cupel::server::pages
