#include "formats/text_file.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/ids.h"
#include "base/parallel.h"
#include "base/text.h"
#include "engine/parquet/encoder.h"
#include "engine/parquet/file_writer.h"
#include "formats/batch_builder.h"
#include "formats/block_queue.h"
#include "formats/column_names.h"
#include "formats/limits.h"
#include "formats/tally.h"
#include "storage/location.h"

namespace cupel::bronze {
namespace {

constexpr size_t kSampleBytes = size_t{2} << 20;
constexpr size_t kBlockBytes = size_t{12} << 20;     // It becomes a row group.
constexpr size_t kRowGroupBytes = size_t{64} << 20;  // Sparse records can grow far past their text.
constexpr int64_t kBytesPerThread = int64_t{96} << 20;

// A column as its file knows it: a name, and how many before it have that name too.
using Key = std::pair<std::string, size_t>;

// What a stretch of the file holds.
struct Census {
  std::vector<Key> keys;
  std::vector<Tally> tallies;
  std::map<Key, size_t> places;
  std::set<std::string> notices;

  void AddNames(const std::vector<std::string>& names) {
    for (size_t i = keys.size(); i < names.size(); ++i) {
      const auto later = places.lower_bound({names[i], SIZE_MAX});
      const bool repeats = later != places.begin() && std::prev(later)->first.first == names[i];
      Place({names[i], repeats ? std::prev(later)->first.second + 1 : 0});
    }
  }

  size_t Place(const Key& key) {
    const auto [entry, added] = places.try_emplace(key, keys.size());
    if (added) {
      if (keys.size() == kMaxColumns) RefuseManyColumns();
      keys.push_back(key);
      tallies.emplace_back();
    }
    return entry->second;
  }

  void Add(const Census& later) {
    for (size_t i = 0; i < later.keys.size(); ++i) {
      const size_t place = Place(later.keys[i]);
      tallies[place].Add(later.tallies[i]);
    }
    notices.insert(later.notices.begin(), later.notices.end());
  }
};

// Where a pass writes.
struct Sink {
  Sink(Target flat, const Schema& schema, Storage& store)
      : target(std::move(flat)), layout(schema), storage(store) {}

  void Add(const parquet::RowGroup& group) {
    if (!writer) {
      writer.emplace(storage, JoinLocation(target.folder, NewUuid() + ".parquet"), layout);
    }
    writer->Add(group);
  }

  Target target;
  parquet::Layout layout;
  Storage& storage;
  std::map<Key, size_t> columns;  // Places in the target.
  std::vector<std::pair<size_t, Cell>> constants;
  std::optional<parquet::FileWriter> writer;
  Written written;
};

// One thread's share of a pass over the file.
class Worker {
 public:
  Worker(const CellReader& reader, const std::map<Key, FileColumn>& settled, Sink* sink,
         Context& context)
      : reader_(reader), settled_(settled), sink_(sink), context_(context) {
    if (sink == nullptr) return;
    builder_.emplace(sink->target, sink->layout, reader);
    encoder_.emplace(sink->layout);
  }

  // Adds the block to `total` and to the sink, in its turn. False when the pass is abandoned.
  bool Work(const BlockQueue::Ticket& ticket, BlockQueue& queue, Census& total) {
    Census census;
    Written written;
    size_t bytes = 0;
    while (ticket.block->Read(records_)) {
      context_.cancellation.Check();
      census.AddNames(ticket.block->names());
      bytes += Take(census, written);
      if (bytes < kRowGroupBytes) continue;
      if (!Flush(ticket, queue)) return false;
      bytes = 0;
    }
    census.AddNames(ticket.block->names());
    for (const std::string& notice : ticket.block->notices()) census.notices.insert(notice);
    if (!Flush(ticket, queue)) return false;
    total.Add(census);
    if (sink_ != nullptr) {
      if (sink_->written.problems == 0) sink_->written.first_problem = written.first_problem;
      sink_->written.problems += written.problems;
    }
    queue.FinishTurn();
    return true;
  }

 private:
  // Returns the size of the batch that it made.
  size_t Take(Census& census, Written& written) {
    if (builder_) builder_->Begin(records_);
    for (size_t i = 0; i < records_.columns.size(); ++i) {
      Tally* tally = settled_.contains(census.keys[i]) ? nullptr : &census.tallies[i];
      if (sink_ != nullptr && sink_->columns.contains(census.keys[i])) {
        builder_->Fill(sink_->columns.at(census.keys[i]), records_.columns[i], tally);
      } else if (tally != nullptr) {
        tally->AddAll(reader_, records_.columns[i], records_.lines);
      }
    }
    if (!builder_) return 0;
    for (const auto& [column, cell] : sink_->constants) {
      builder_->Fill(column, std::vector(records_.lines.size(), cell), nullptr);
    }
    if (written.problems == 0 && builder_->problems() > 0) {
      written.first_problem = builder_->FirstProblem();
    }
    written.problems += builder_->problems();
    if (sink_->layout.leaves.empty()) return 0;
    return batches_.emplace_back(builder_->Finish()).bytes().size();
  }

  bool Flush(const BlockQueue::Ticket& ticket, BlockQueue& queue) {
    const parquet::RowGroup* group = batches_.empty() ? nullptr : &encoder_->Encode(batches_);
    batches_.clear();
    if (!queue.AwaitTurn(ticket)) return false;
    if (group != nullptr) sink_->Add(*group);
    return true;
  }

  const CellReader& reader_;
  const std::map<Key, FileColumn>& settled_;
  Sink* sink_;
  Context& context_;
  Records records_;
  std::optional<BatchBuilder> builder_;
  std::optional<parquet::Encoder> encoder_;
  std::vector<parquet::Batch> batches_;
};

class TextFile final : public SourceFile {
 public:
  TextFile(RecordFile file, std::vector<FolderColumn> folder_columns, const ReadContext& context)
      : file_(std::move(file)),
        folder_columns_(std::move(folder_columns)),
        context_(context),
        reader_(context.settings) {
    BlockQueue queue(file_.open(), kSampleBytes);
    Census census;
    const BlockQueue::Ticket first = queue.Take();
    census.AddNames(file_.names);
    if (first.block) Worker(reader_, settled_, nullptr, context.context).Work(first, queue, census);
    profile_.complete = queue.Take().block == nullptr;
    Describe(census);
    // What starts as text stays text, and is not looked at again.
    for (size_t i = 0; i < shown_.size(); ++i) {
      const FileColumn& column = profile_.columns[i];
      if (column.shape.kind == Shape::Kind::kText && !column.shape.json) {
        settled_[shown_[i]] = {.shape = column.shape, .text_notice = column.text_notice};
      }
    }
  }

  const FileProfile& profile() const override { return profile_; }

  void Examine() override {
    if (!profile_.complete) Pass(nullptr, context_.context.threads);
  }

  std::optional<DataFile> AsDataFile(const Schema& /*schema*/) const override { return {}; }

  std::optional<int64_t> LineOf(int64_t row) override {
    const std::unique_ptr<BlockReader> reader = file_.open();
    Records records;
    while (const std::unique_ptr<Block> block = reader->Next(kSampleBytes)) {
      while (block->Read(records)) {
        context_.context.cancellation.Check();
        if (row < std::ssize(records.lines)) return records.lines.at(row);
        row -= std::ssize(records.lines);
      }
    }
    return std::nullopt;
  }

  std::vector<int64_t> Lines() override {
    const std::unique_ptr<BlockReader> reader = file_.open();
    std::vector<int64_t> lines;
    Records records;
    while (const std::unique_ptr<Block> block = reader->Next(kSampleBytes)) {
      while (block->Read(records))
        lines.insert(lines.end(), records.lines.begin(), records.lines.end());
      context_.context.cancellation.Check();
    }
    return lines;
  }

  Written Write(const Target& target) override {
    Target flat = target;
    flat.columns.clear();
    std::vector<size_t> kept;
    for (size_t i = 0; i < target.columns.size(); ++i) {
      // Another file made it nested, so this one has no value in it.
      if (target.columns[i].field.type.nested() && !context_.settings.typed) continue;
      kept.push_back(i);
      flat.columns.push_back(target.columns[i]);
    }
    Schema schema = flat.schema();
    schema.fields.insert(schema.fields.end(), target.problem_fields.begin(),
                         target.problem_fields.end());
    Sink sink(std::move(flat), schema, context_.storage);
    for (size_t place = 0; place < kept.size(); ++place) {
      if (kept[place] < shown_.size()) {
        sink.columns[shown_[kept[place]]] = place;
      } else if (const auto& value = shown_folders_[kept[place] - shown_.size()]->value) {
        sink.constants.emplace_back(place, Cell::Of(*value, Cell::Form::kString));
      }
    }
    Pass(&sink, target.threads);
    if (sink.writer) sink.written.file = sink.writer->Close();
    return sink.written;
  }

 private:
  void Pass(Sink* sink, int threads) {
    threads = static_cast<int>(
        std::clamp<int64_t>(context_.context.memory_bytes / kBytesPerThread, 1, threads));
    BlockQueue queue(file_.open(), kBlockBytes);
    Census census;
    census.AddNames(file_.names);
    ParallelFor(threads, threads, [&](size_t) {
      try {
        Worker worker(reader_, settled_, sink, context_.context);
        while (true) {
          const BlockQueue::Ticket ticket = queue.Take();
          if (!ticket.block || !worker.Work(ticket, queue, census)) break;
        }
      } catch (...) {
        queue.Abandon();
        throw;
      }
    });
    if (!std::exchange(profile_.complete, true)) Describe(census);
  }

  void Describe(const Census& census) {
    std::vector<std::string> names;
    for (const Key& key : census.keys) names.push_back(key.first);
    shown_folders_.clear();
    for (const FolderColumn& column : folder_columns_) {
      if (HasName(names, column.name)) continue;
      shown_folders_.push_back(&column);
      names.push_back(column.name);
    }
    names = DistinctNames(names);

    profile_ = {.format = file_.format,
                .delimiter = file_.delimiter,
                .complete = profile_.complete,
                .notices = file_.notices};
    profile_.notices.insert(profile_.notices.end(), census.notices.begin(), census.notices.end());
    if (const auto& late = file_.late_notices) {
      profile_.notices.insert(profile_.notices.end(), late->begin(), late->end());
    }
    DescribeOwnColumns(census, names);
    for (size_t i = 0; i < shown_folders_.size(); ++i) {
      profile_.columns.push_back(
          {names[census.keys.size() + i], ShapeOfFolderValue(shown_folders_[i]->value)});
    }
  }

  void DescribeOwnColumns(const Census& census, const std::vector<std::string>& names) {
    shown_.clear();
    std::vector<const Tally*> tallies;
    std::set<char> marks;
    for (size_t i = 0; i < census.keys.size(); ++i) {
      const Key& key = census.keys[i];
      const Type* declared = context_.DeclaredType(names[i]);
      if (settled_.contains(key)) {
        profile_.columns.emplace_back(settled_.at(key)).name = names[i];
      } else if (!key.first.empty() || !census.tallies[i].empty() || declared != nullptr) {
        profile_.columns.push_back(
            census.tallies[i].Decide(names[i], context_.settings, reader_.decimal(), declared));
      } else {
        continue;
      }
      if (profile_.columns.back().decimal != 0) marks.insert(profile_.columns.back().decimal);
      shown_.push_back(key);
      tallies.push_back(&census.tallies[i]);
    }
    if (marks.size() == 1) profile_.decimal = *marks.begin();
    for (size_t i = 0; i < tallies.size(); ++i) {
      FileColumn& column = profile_.columns[i];
      if (column.unclear_number.empty()) continue;
      column.decimal = profile_.decimal;
      // 1.234 raises no question where nothing hints at a decimal comma, as semicolons do.
      const bool hinted = file_.delimiter == ";" || marks.contains(',');
      if (!hinted && !tallies[i]->has_unclear_comma()) column.decimal = '.';
    }
  }

  RecordFile file_;
  std::vector<FolderColumn> folder_columns_;
  const ReadContext& context_;
  CellReader reader_;
  FileProfile profile_;
  std::vector<Key> shown_;  // The profile's columns: these, then the next.
  std::vector<const FolderColumn*> shown_folders_;
  std::map<Key, FileColumn> settled_;
};

}  // namespace

std::unique_ptr<SourceFile> OpenTextFile(RecordFile file, std::vector<FolderColumn> folder_columns,
                                         const ReadContext& context) {
  return std::make_unique<TextFile>(std::move(file), std::move(folder_columns), context);
}

}  // namespace cupel::bronze
