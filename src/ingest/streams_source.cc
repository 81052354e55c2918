// From the streams' logs into a bronze table. Each stream's new events are one load, in which _row
// counts from the load's first position.
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/hash.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/text.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/row_stage.h"
#include "eventlog/events.h"
#include "eventlog/log_writer.h"
#include "eventlog/replay.h"
#include "ingest/source.h"
#include "table/json_columns.h"

namespace cupel::stream {
namespace {

// Of events, in one file. It bounds the memory that a long backlog takes.
constexpr size_t kMostStagedBytes = size_t{64} << 20;

TypeId ColumnType(FieldType type) {
  switch (type) {
    case FieldType::kInteger:
      return TypeId::kLong;
    case FieldType::kNumber:
      return TypeId::kDouble;
    case FieldType::kBoolean:
      return TypeId::kBoolean;
    case FieldType::kTimestamp:
      return TypeId::kTimestampTz;
    case FieldType::kString:
    case FieldType::kJson:
      break;
  }
  return TypeId::kString;
}

// The columns that hold rows stay, as bronze forgets nothing; the streams' fields join them.
TableDefinition DefinitionOf(const BronzeTable& bronze, const std::vector<const Stream*>& streams,
                             const TablePtr& existing) {
  const std::vector<Field> provenance = {
      {.name = kSourceFileColumn, .type = {TypeId::kString}},
      {.name = kIngestedAtColumn, .type = {TypeId::kTimestampTz}},
      {.name = kLoadIdColumn, .type = {TypeId::kLong}},
      {.name = kRowColumn, .type = {TypeId::kLong}}};
  TableDefinition definition{.properties = {{kOwnerProperty, "pipeline"}}};
  Schema& schema = definition.schema;
  std::vector<std::string> json_columns;
  if (existing && existing->current_snapshot() != nullptr) {
    if (!existing->spec().fields.empty()) {
      throw Error(ErrorKind::kProject,
                  fmt::format("{}: {} holds files, and cannot take events",
                              bronze.origin.ToString(), bronze.name.ToString()),
                  "give the stream a bronze table of its own");
    }
    schema.fields = existing->schema().fields;
    std::erase_if(schema.fields, [&](const Field& field) {
      return std::ranges::count(provenance, field.name, &Field::name) > 0;
    });
    json_columns = JsonColumns(*existing);
  }
  for (const Stream* stream : streams) {
    for (const Stream::Field& field : stream->fields) {
      const bool json = TypeOf(field) == FieldType::kJson;
      const TypeId type = ColumnType(TypeOf(field));
      const Field* column = schema.Find(field.name);
      if (column == nullptr) {
        schema.fields.push_back({.name = field.name, .type = {type}});
        if (json) json_columns.push_back(field.name);
      } else if (column->type.id != type || HasName(json_columns, field.name) != json) {
        throw Error(
            ErrorKind::kProject,
            fmt::format(R"({}: field "{}" is {}, and {} has that column in another type)",
                        stream->origin.ToString(), field.name, field.type, bronze.name.ToString()),
            "give the field a new name, or the stream a bronze table of its own");
      }
    }
  }
  Append(schema.fields, provenance);
  if (!json_columns.empty()) definition.properties[kJsonColumnsProperty] = DumpJson(json_columns);
  if (!bronze.description.empty()) definition.properties["comment"] = bronze.description;
  return definition;
}

// Writes one stream's batches as data files, and fills in their load.
class LoadWriter {
 public:
  LoadWriter(Lakehouse& lakehouse, const Table& table, const Stream& stream, Load& load)
      : lakehouse_(lakehouse), table_(table), load_(load), row_(table.schema().fields.size()) {
    for (const Stream::Field& field : stream.fields) {
      types_.push_back(TypeOf(field));
      places_.push_back(PlaceOf(field.name));
    }
    row_[PlaceOf(kSourceFileColumn)] = std::string_view(load.source);
    row_[PlaceOf(kIngestedAtColumn)] = load.ingested_at;
    row_[PlaceOf(kLoadIdColumn)] = load.id;
  }

  void Add(const Batch& batch) {
    lakehouse_.context().cancellation.Check();
    if (!session_) session_.emplace(lakehouse_.duckdb());
    if (!stage_) stage_.emplace(*session_, table_.schema());
    const size_t row_number = PlaceOf(kRowColumn);
    std::string_view bytes = batch.events;
    for (int64_t event = 0; event < batch.count; ++event) {
      const int64_t place = events_++;
      if (!DecodeEvent(types_, bytes, values_)) continue;
      ++load_.rows;
      for (size_t i = 0; i < values_.size(); ++i) row_[places_[i]] = values_[i];
      row_[row_number] = place;
      stage_->Add(row_);
    }
    hash_.Add(batch.events);
    load_.bytes += static_cast<int64_t>(batch.events.size());
    staged_bytes_ += batch.events.size();
    if (staged_bytes_ >= kMostStagedBytes) WriteStaged();
  }

  std::vector<DataFile> Finish() {
    if (stage_) WriteStaged();
    load_.sha256 = hash_.Finish();
    return std::move(files_);
  }

 private:
  size_t PlaceOf(std::string_view column) const {
    return table_.schema().Find(column) - table_.schema().fields.data();
  }

  void WriteStaged() {
    const WriteSpec spec{.folder = table_.data_location(),
                         .schema = table_.schema(),
                         .spec = table_.spec(),
                         .single_file = true};
    for (DataFile& file :
         duck::WriteFiles(*session_, lakehouse_.storage(), stage_->Finish(), spec)) {
      files_.push_back(std::move(file));
    }
    stage_.reset();
    staged_bytes_ = 0;
  }

  Lakehouse& lakehouse_;
  const Table& table_;
  Load& load_;
  std::vector<FieldType> types_;
  std::vector<size_t> places_;  // Of each field, among the columns.
  std::vector<FieldValue> values_;
  std::vector<duck::RowStage::Cell> row_;
  std::optional<duck::Session> session_;
  std::optional<duck::RowStage> stage_;
  size_t staged_bytes_ = 0;
  int64_t events_ = 0;  // Erased ones too.
  Sha256 hash_;
  std::vector<DataFile> files_;
};

IngestResult ReadStreams(const BronzeTable& table, const IngestRequest& request,
                         Lakehouse& lakehouse, Draft& draft) {
  if (table.supersede) {
    throw Error(ErrorKind::kProject,
                table.origin.ToString() + ": on_republish is for files, and this reads a stream",
                "to let a later event replace an earlier one, give silver `unique: {keep: last}`");
  }
  const std::vector<const Stream*> streams = StreamsOf(lakehouse.project(), table);
  std::vector<std::optional<Manifest>> manifests;
  manifests.reserve(streams.size());
  for (const Stream* source : streams) {
    manifests.push_back(LogOf(lakehouse, source->name).ManifestFor(*source));
  }
  const TablePtr defined =
      draft.Define(table.name, DefinitionOf(table, streams, draft.Find(table.name)));

  IngestResult result{.state = request.state};
  Cursors cursors = ParseCursors(request.state);
  Change change;
  for (size_t i = 0; i < streams.size(); ++i) {
    const std::optional<Manifest>& manifest = manifests[i];
    if (!manifest) continue;
    const EventLog log = LogOf(lakehouse, streams[i]->name);
    // A table that is new to the stream begins with what the log still holds.
    const Cursor from =
        cursors.contains(manifest->id) ? cursors[manifest->id] : Cursor{.position = log.Trimmed()};
    Load load{.id = request.first_load + std::ssize(result.loads),
              .table = table.name,
              .run = request.run,
              .source = "stream." + streams[i]->name,
              .ingested_at = request.now};
    LoadWriter writer(lakehouse, *defined, *streams[i], load);
    const Cursor to = log.Read(from, [&](const Batch& batch) { writer.Add(batch); });
    if (to.position == from.position) continue;
    for (DataFile& file : writer.Finish()) change.added.push_back(std::move(file));
    if (from.position > 0 && !cursors.contains(manifest->id)) {
      result.notices.push_back(
          fmt::format("{} begins at position {} of {}: its log no longer holds the earlier events",
                      table.name.ToString(), from.position + 1, load.source));
    }
    cursors[manifest->id] = to;
    change.summary[FirstPositionKey(manifest->id)] = std::to_string(from.position + 1);
    load.detail = DumpJson({{"log", manifest->id},
                            {"first_position", from.position + 1},
                            {"last_position", to.position}});
    result.loads.push_back(std::move(load));
  }
  if (result.loads.empty()) return result;
  draft.Apply(table.name, change);
  result.state = CursorsText(cursors);
  return result;
}

class StreamsSource final : public bronze::Source {
 public:
  StreamsSource(const BronzeTable& table, Lakehouse& lakehouse, const LogWriters& writers)
      : table_(table), lakehouse_(lakehouse), writers_(writers) {}

  IngestResult Read(const IngestRequest& request, Draft& draft) override {
    return ReadStreams(table_, request, lakehouse_, draft);
  }

  // A log is kept for whichever of its tables is furthest behind, which may be another.
  void Release() override {
    for (const Stream* stream : StreamsOf(lakehouse_.project(), table_)) {
      const auto writer = writers_.find(stream->name);
      if (writer != writers_.end()) writer->second->Trim(NoLongerNeeded(lakehouse_, stream->name));
    }
  }

 private:
  const BronzeTable& table_;
  Lakehouse& lakehouse_;
  const LogWriters& writers_;
};

}  // namespace
}  // namespace cupel::stream

namespace cupel::bronze {

std::unique_ptr<Source> OpenStreamsSource(const BronzeTable& table, Lakehouse& lakehouse,
                                          const LogWriters& writers) {
  return std::make_unique<stream::StreamsSource>(table, lakehouse, writers);
}

}  // namespace cupel::bronze
