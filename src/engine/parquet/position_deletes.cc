#include "engine/parquet/position_deletes.h"

#include <algorithm>
#include <array>

#include "base/ids.h"
#include "engine/parquet/file_writer.h"
#include "storage/location.h"

namespace cupel::parquet {
namespace {

constexpr size_t kBatchRows = 2048;
constexpr size_t kGroupRows = 64 * kBatchRows;

Batch BatchOf(const std::string& path, std::span<const int64_t> positions) {
  const auto rows = static_cast<uint32_t>(positions.size());
  const auto length = static_cast<uint32_t>(path.size());
  const std::array<Batch::Shape, 2> shapes = {
      {{.levels = rows, .values = rows, .bytes = rows * (sizeof length + path.size())},
       {.levels = rows, .values = rows, .bytes = positions.size_bytes()}}};
  Batch batch(rows, shapes);
  char* next = batch.slice(0).data;
  for (uint32_t i = 0; i < rows; ++i) {
    Store(next, length);
    next = std::ranges::copy(path, next + sizeof length).out;
  }
  std::memcpy(batch.slice(1).data, positions.data(), positions.size_bytes());
  return batch;
}

// Cuts up to `count` positions from the front.
std::span<const int64_t> Take(std::span<const int64_t>& positions, size_t count) {
  const std::span<const int64_t> taken = positions.first(std::min(count, positions.size()));
  positions = positions.subspan(taken.size());
  return taken;
}

}  // namespace

DataFile WritePositionDeletes(FileSink& file_sink, const Table& table, const ScanTask& task,
                              std::span<const int64_t> positions) {
  const std::string& path =
      task.recorded_location.empty() ? task.file.location : task.recorded_location;
  const std::string beside = NormalLocation(ParentOf(task.file.location));
  const std::string data = NormalLocation(table.data_location());
  const Layout layout(
      Schema{.fields = {{.id = kDeletePathFieldId, .name = "file_path", .required = true},
                        {.id = kDeletePositionFieldId,
                         .name = "pos",
                         .type = {.id = TypeId::kLong},
                         .required = true}}});
  Encoder encoder(layout);
  FileWriter writer(file_sink,
                    JoinLocation(IsInside(data, beside) ? beside : data, NewUuid() + ".parquet"),
                    layout);
  while (!positions.empty()) {
    std::vector<Batch> batches;
    for (std::span<const int64_t> group = Take(positions, kGroupRows); !group.empty();) {
      batches.push_back(BatchOf(path, Take(group, kBatchRows)));
    }
    writer.Add(encoder.Encode(batches));
  }
  DataFile file = writer.Close();
  file.content = FileContent::kPositionDeletes;
  file.spec_id = task.file.spec_id;
  file.partition = task.file.partition;
  file.stats[kDeletePathFieldId].lower = file.stats[kDeletePathFieldId].upper = path;
  return file;
}

}  // namespace cupel::parquet
