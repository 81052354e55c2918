#include "engine/picker/row_picker.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "engine/parquet/table_writer.h"
#include "engine/picker/chunk_reader.h"
#include "storage/location.h"

namespace cupel::parquet {
namespace {

// Shares of the context's memory.
constexpr int kCachePercent = 5;
constexpr int kWriterPercent = 10;
// Past this many rows, they must be under an eighth of those seen for a copy to pay.
constexpr int64_t kFewRows = 100'000;
constexpr int64_t kFewShare = 8;

using RowList = std::vector<uint32_t>;

// One row group, with the job's fields as its file has them.
struct Part {
  const PickJob::File* file;
  const StoredGroup* group;
  const std::map<int, StoredColumn>* columns;
};

// A column of longs, with one for each row.
template <typename NumberOf>
PickedValues Numbers(const RowList& rows, const NumberOf& number_of) {
  PickedValues values{.definitions = std::vector<char>(rows.size(), 1),
                      .count = static_cast<uint32_t>(rows.size())};
  for (const uint32_t row : rows) values.bytes.Put(int64_t{number_of(row)});
  return values;
}

Batch BatchOf(size_t rows, const std::vector<PickedValues>& columns) {
  std::vector<Batch::Shape> shapes;
  uint64_t size = 0;
  for (const PickedValues& column : columns) {
    shapes.push_back({static_cast<uint32_t>(rows), column.count, column.bytes.size()});
    size += shapes.back().Size();
  }
  if (size > Batch::kMaxBytes) throw Error(ErrorKind::kUnsupported, "its values are very large");
  Batch batch(rows, shapes);
  for (size_t i = 0; i < columns.size(); ++i) {
    const Slice slice = batch.slice(i);
    if (slice.definitions != nullptr) std::ranges::copy(columns[i].definitions, slice.definitions);
    std::ranges::copy(columns[i].bytes.view(), slice.data);
  }
  return batch;
}

// What one thread needs to go through parts.
class PartReader {
 public:
  PartReader(const PickJob& job, PageCache& pages) : job_(job), pages_(pages) {}

  RowList Find(const Part& part) {
    const StoredGroup& group = *part.group;
    const RowMarks& marks = *part.file->marks;
    if (job_.any_of.empty()) return marks.Marked(group.first_row, group.rows);
    RowList rows;
    for (const std::vector<PickJob::Test>& tests : job_.any_of) {
      RowList either;
      std::ranges::set_union(rows, Passing(part, tests), std::back_inserter(either));
      rows = std::move(either);
    }
    std::erase_if(rows, [&](uint32_t row) { return !marks.Gives(group.first_row + row); });
    return rows;
  }

  Batch Pick(const Part& part, const RowList& rows) {
    std::vector<PickedValues> columns;
    for (const Field& field : job_.columns) {
      const int slot = chunks_.contains(field.id) ? field.id : kSharedSlot;
      columns.push_back(Open(part, field, slot).Pick(rows));
    }
    if (!job_.places.row.empty()) {
      columns.push_back(Numbers(rows, [&](uint32_t row) { return part.group->first_row + row; }));
    }
    if (!job_.places.file.empty()) {
      columns.push_back(Numbers(rows, [&](uint32_t /*row*/) { return part.file->number; }));
    }
    return BatchOf(rows.size(), columns);
  }

 private:
  // A key's chunk has a slot of its own, and so stays unpacked until its values are picked.
  static constexpr int kSharedSlot = -1;

  struct Slot {
    explicit Slot(PageCache& pages) : reader(pages) {}

    const StoredChunk* chunk = nullptr;
    Buffer bytes;
    ChunkReader reader;
  };

  ChunkReader& Open(const Part& part, const Field& field, int number) {
    Slot& slot = chunks_.try_emplace(number, pages_).first->second;
    const StoredColumn& column = part.columns->at(field.id);
    const StoredChunk& chunk = part.group->chunks.at(column.leaf);
    if (std::exchange(slot.chunk, &chunk) == &chunk) return slot.reader;
    const std::string path = NormalLocation(part.file->location);
    if (!file_ || file_->path() != path) file_.emplace(path);
    const auto size = static_cast<size_t>(chunk.size);
    if (size > file_->size()) throw Error(ErrorKind::kData, "its footer is damaged");
    char* const bytes = slot.bytes.Room(size);
    file_->Read(chunk.start, {bytes, size});
    slot.reader.Open({bytes, size}, {path, chunk.start}, column, part.group->rows);
    return slot.reader;
  }

  RowList Passing(const Part& part, const std::vector<PickJob::Test>& tests) {
    for (const auto& [field, values] : tests) {
      const StoredChunk& chunk = part.group->chunks.at(part.columns->at(field.id).leaf);
      if (!values->with_null() && !values->HasAnyWithin(chunk.least, chunk.most)) return {};
    }
    RowList rows = Open(part, tests.at(0).field, tests[0].field.id).Find(*tests[0].values);
    for (size_t i = 1; i < tests.size() && !rows.empty(); ++i) {
      const auto& [field, values] = tests[i];
      RowList both;
      std::ranges::set_intersection(rows, Open(part, field, field.id).Find(*values),
                                    std::back_inserter(both));
      rows = std::move(both);
    }
    return rows;
  }

  const PickJob& job_;
  PageCache& pages_;
  std::optional<LocalFile> file_;
  std::map<int, Slot> chunks_;
};

Schema SchemaOf(const PickJob& job) {
  Schema schema;
  const auto add = [&](const std::string& name, const Type& type) {
    schema.fields.push_back(
        {.id = static_cast<int>(schema.fields.size()) + 1, .name = name, .type = type});
  };
  for (const Field& field : job.columns) add(field.name, field.type);
  for (const std::string& name : {job.places.row, job.places.file}) {
    if (!name.empty()) add(name, {.id = TypeId::kLong});
  }
  return schema;
}

std::map<int, StoredColumn> ColumnsOf(const PickJob& job, const Footer& footer) {
  std::map<int, StoredColumn> columns;
  for (const Field& field : job.columns) columns[field.id] = footer.Find(field).value();
  return columns;
}

// Whether the engine, which words such errors, should try for itself.
bool IsForEngine(const Error& error) {
  return error.kind() == ErrorKind::kData || error.kind() == ErrorKind::kIo ||
         error.kind() == ErrorKind::kUnsupported;
}

}  // namespace

RowPicker::RowPicker(Context& context)
    : context_(context), pages_(context.memory_bytes / 100 * kCachePercent) {}

const std::optional<Footer>& RowPicker::FooterOf(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = footers_.try_emplace(location);
  try {
    if (added && IsLocal(location)) entry->second = Footer::Of(LocalFile(NormalLocation(location)));
  } catch (const Error& error) {
    if (!IsForEngine(error)) throw;
  }
  return entry->second;
}

bool RowPicker::CanRead(const DataFile& file, const std::vector<Field>& fields) {
  const std::optional<Footer>& footer = FooterOf(file.location);
  if (!footer) return false;
  int64_t rows = 0;
  for (const StoredGroup& group : footer->groups()) rows += group.rows;
  return rows == file.rows &&
         std::ranges::all_of(fields, [&](const Field& field) { return !!footer->Find(field); });
}

std::optional<Scan> RowPicker::Pick(const PickJob& job) {
  std::vector<std::map<int, StoredColumn>> columns;
  columns.reserve(job.files.size());
  std::vector<Part> parts;
  for (const PickJob::File& file : job.files) {
    const Footer& footer = FooterOf(file.location).value();
    columns.push_back(ColumnsOf(job, footer));
    for (const StoredGroup& group : footer.groups()) {
      parts.push_back({&file, &group, &columns.back()});
    }
  }
  Scan picked{.schema = SchemaOf(job)};
  TableWriter writer(context_, *storage_, {.folder = scratch_.path(), .schema = picked.schema},
                     context_.memory_bytes / 100 * kWriterPercent);
  const uint32_t partition = writer.PartitionOf({});
  std::atomic<size_t> next = 0;
  std::atomic<int64_t> seen = 0;
  std::atomic<int64_t> found = 0;
  const auto work = [&](size_t lane) {
    PartReader reader(job, pages_);
    for (size_t i = next++; i < parts.size(); i = next++) {
      context_.cancellation.Check();
      const RowList rows = reader.Find(parts[i]);
      seen += parts[i].group->rows;
      if ((found += std::ssize(rows)) > std::max(kFewRows, seen / kFewShare)) {
        next = parts.size();
        throw Error(ErrorKind::kUnsupported, "the rows are many");
      }
      if (!rows.empty()) writer.Add(partition, static_cast<int>(lane), reader.Pick(parts[i], rows));
    }
  };
  try {
    ParallelFor(std::min<size_t>(context_.threads, parts.size()), context_.threads, work);
    for (DataFile& file : writer.Finish()) picked.tasks.push_back({.file = std::move(file)});
  } catch (const Error& error) {
    if (!IsForEngine(error)) throw;
    context_.log.Debug(std::string("the rows are not picked: ") + error.what());
    return std::nullopt;
  }
  context_.log.Debug(fmt::format("picked {} of {}", found.load(), Counted(seen, "row")));
  return picked;
}

}  // namespace cupel::parquet
