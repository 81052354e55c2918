#include "targets.h"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/picker/chunk_reader.h"
#include "eventlog/events.h"
#include "eventlog/frame.h"
#include "formats/csv_splitter.h"
#include "formats/number_text.h"
#include "formats/time_text.h"
#include "ingest/rows/exact_values.h"
#include "pgwire/changes.h"
#include "pgwire/requests.h"
#include "pgwire/values.h"
#include "project/grants.h"
#include "project/project.h"
#include "sql/statements/statement.h"
#include "sql/tokens.h"
#include "table/delta/actions.h"
#include "table/delta/commit_info.h"
#include "table/delta/deletion_vector.h"
#include "table/delta/statistics.h"
#include "table/iceberg/avro_container.h"
#include "table/iceberg/manifest.h"
#include "table/iceberg/manifest_schemas.h"
#include "table/iceberg/metadata_file.h"
#include "table/iceberg/updates.h"

namespace cupel::fuzz {
namespace {

void Require(bool truth, const char* promise) {
  if (!truth) throw std::logic_error(promise);
}

// For steps whose input is our own output.
template <typename Work>
void MustNotFail(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

// Takes the first line off `bytes`.
std::string_view Line(std::string_view& bytes) {
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  bytes.remove_prefix(std::min(bytes.size(), line.size() + 1));
  return line;
}

const iceberg::TableMetadata& Sample() {
  static const iceberg::TableMetadata kSample = iceberg::ParseMetadata(R"json({
    "format-version": 2, "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1", "location": "/t",
    "last-sequence-number": 0, "last-updated-ms": 1, "last-column-id": 4, "current-schema-id": 0,
    "schemas": [{"type": "struct", "schema-id": 0, "fields": [
      {"id": 1, "name": "id", "required": true, "type": "long"},
      {"id": 2, "name": "k", "required": false, "type": "string"},
      {"id": 3, "name": "m", "required": false, "type": "decimal(20, 2)"},
      {"id": 4, "name": "x", "required": false, "type": "float"}]}],
    "default-spec-id": 0, "last-partition-id": 1001, "partition-specs": [{"spec-id": 0, "fields": [
      {"source-id": 2, "field-id": 1000, "name": "k", "transform": "identity"},
      {"source-id": 3, "field-id": 1001, "name": "m", "transform": "truncate[10]"}]}],
    "default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}]})json",
                                                                       "sample");
  return kSample;
}

// A schema on the first line, then one value of it.
void Avro(std::string_view bytes) {
  const avro::Node schema = avro::ParseSchema(Line(bytes));
  avro::Decoder decoder(bytes);
  decoder.Skip(decoder.Branch(schema));
}

void AvroContainer(std::string_view bytes) { iceberg::ParseManifestList(bytes); }

// The bare record, as a manifest's and as a manifest list's: compression would hide it from a
// fuzzer.
void Manifest(std::string_view bytes) {
  const iceberg::TableMetadata& table = Sample();
  if (Line(bytes) == "list") {
    iceberg::ParseManifestList(avro::FormatContainer(iceberg::ManifestListSchema(), {}, bytes, 1));
    return;
  }
  static const std::string kSchema =
      iceberg::ManifestSchema(table.specs[0], table.PartitionTypes(table.specs[0]));
  iceberg::ManifestFile manifest;
  iceberg::Summarize(
      iceberg::ParseManifest(avro::FormatContainer(kSchema, {}, bytes, 1), manifest, table), table,
      manifest);
}

void TableMetadata(std::string_view bytes) {
  const iceberg::TableMetadata metadata = iceberg::ParseMetadata(std::string(bytes), "input");
  for (const auto& snapshot : metadata.snapshots) snapshot->get();
  for (const PartitionSpec& spec : metadata.specs) metadata.PartitionTypes(spec);
  iceberg::FormatMetadata(metadata);
}

// The body of a commit to the Iceberg REST catalog.
void Commit(std::string_view bytes) {
  iceberg::TableMetadata metadata = Sample();
  try {
    const Json body = ParseJson(bytes, "the body");
    iceberg::CheckRequirements(body.at("requirements"), &metadata);
    iceberg::ApplyUpdates(body.at("updates"), metadata);
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::kUsage, error.what());  // As the route does.
  }
  MustNotFail([&] { iceberg::ParseMetadata(iceberg::FormatMetadata(metadata), "the result"); });
}

void DeltaLog(std::string_view bytes) {
  delta::ParseCommitInfo(bytes);
  delta::LogState state;
  state.Apply(delta::ParseActions(bytes, "input"));
  for (const delta::AddFile* add : state.InOrder()) {
    delta::LocationOfPath("/t", add->path);
    if (add->vector) delta::VectorLocation(*add->vector, "/t");
    MustNotFail([&] {
      Require(delta::ParseActions(delta::FormatAction(*add), "output").size() == 1,
              "an add reads back");
    });
  }
}

// A schema, a file's statistics and a partition value, each on a line.
void DeltaSchema(std::string_view bytes) {
  const std::string_view text = Line(bytes);
  const bool mapped = text.find("physicalName") != std::string_view::npos;
  const delta::MappedSchema schema = delta::ParseSchemaString(
      text, mapped ? delta::ColumnMapping::kName : delta::ColumnMapping::kNone);
  DataFile file;
  delta::ParseStats(Line(bytes), schema, file);
  delta::FormatStats(file, schema, {}, false);
  delta::ParsePartitionText(std::string(Line(bytes)), schema.schema.fields.front());
}

// The count of rows in one byte, then the bitmap.
void DeletionVector(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::vector<int64_t> rows =
      delta::ParseBitmap(bytes.substr(1), static_cast<uint8_t>(bytes[0]));
  Require(std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end(), "rows ascend");
}

const std::vector<Stream::Field>& EventFields() {
  static const std::vector<Stream::Field> kFields = {{"s", "string", true}, {"i", "integer"},
                                                     {"n", "number"},       {"b", "boolean"},
                                                     {"t", "timestamp"},    {"j", "json"}};
  return kFields;
}

int64_t DecodeEvents(std::string_view bytes) {
  std::vector<stream::FieldType> types;
  for (const Stream::Field& field : EventFields()) types.push_back(stream::TypeOf(field));
  std::vector<stream::FieldValue> values(types.size());
  int64_t count = 0;
  for (; !bytes.empty(); ++count) stream::DecodeEvent(types, bytes, values);
  return count;
}

// A frame, as it is and with its checksum made right, which a fuzzer would never do by chance.
void StreamLog(std::string_view bytes) {
  constexpr size_t kHeaderBytes = 28;
  stream::HoldsFrameAfter(bytes, 0);
  stream::ParseFrame(bytes);
  if (bytes.size() < kHeaderBytes) return;
  std::string sealed(bytes);
  stream::SealFrame(sealed);
  for (const stream::Batch& batch : stream::ParseFrame(sealed).value_or(stream::Frame()).batches) {
    Require(batch.last() >= batch.first, "a batch has events");
    DecodeEvents(batch.events);
  }
}

// The body of a post to a stream.
void Events(std::string_view bytes) {
  const auto encoded = stream::EncodeEvents(EventFields(), bytes);
  const auto* events = std::get_if<stream::Events>(&encoded);
  if (events == nullptr) throw Error(ErrorKind::kUsage, "refused");
  MustNotFail([&] { Require(DecodeEvents(events->bytes) == events->count, "events read back"); });
}

void Statements(std::string_view bytes) {
  for (const sql::ScriptStatement& statement : sql::SplitScript(bytes)) {
    sql::IsSelfContained(statement.sql);
    sql::GivesRows(statement.sql);
    sql::ParseStatement(statement.sql,
                        [](const std::string&, const std::string&) { return Type(); });
  }
}

void GrantStatements(std::string_view bytes) {
  ParseGrants(bytes, {.name = "shop", .streams = {{.name = "clicks"}}});
}

// The first line is the delimiter, and its length picks the rest of the dialect.
void Csv(std::string_view bytes) {
  const std::string_view line = Line(bytes);
  const size_t choice = line.size();
  const bronze::CsvDialect dialect = {.delimiter = std::string(line.substr(0, 1)),
                                      .backslash = (choice & 2) != 0,
                                      .padded = (choice & 4) != 0,
                                      .width = choice / 8};
  bronze::CsvSplitter splitter(dialect, bytes, /*whole=*/true);
  for (size_t at = 0; at < bytes.size(); at = splitter.end() + 1) {
    if (splitter.Split(at) == bronze::CsvSplitter::Outcome::kRecord) {
      for (const bronze::CsvField& field : splitter.fields()) {
        if (field.escaped) splitter.Unescape(field.text);
      }
    }
    Require(splitter.end() >= at, "a split moves on");
  }
}

// Numbers, times and sizes as people write them.
void Values(std::string_view bytes) {
  for (const char mark : {'.', ','}) {
    if (const auto number = bronze::ParseNumber(bytes, mark, "")) {
      bronze::Rescale(*number, 38, 9);
      bronze::AsInteger(*number);
      bronze::AsDouble(*number);
    }
  }
  bronze::Moment moment;
  bronze::ParseMoment(bytes, /*year_first=*/false, moment);
  ParseTimestamp(bytes);
  ParseDuration(bytes);
  ParseSize(bytes);
  const std::string format(Line(bytes));
  bronze::ParseMomentAs(bytes, format, moment);
}

// A whole file as Cupel writes it, whose first three columns are a long, a string and a boolean.
void OwnParquet(std::string_view bytes) {
  const size_t size = bytes.size() < 8 ? 0 : parquet::Load<uint32_t>(bytes.end() - 8);
  if (size + 8 > bytes.size()) throw Error(ErrorKind::kData, "no footer");
  const parquet::Footer footer(bytes.substr(bytes.size() - 8 - size, size));
  const parquet::SoughtValues sought({1, parquet::SoughtValues::OfText("1")}, /*with_null=*/true);
  int id = 0;
  for (const TypeId type : {TypeId::kLong, TypeId::kString, TypeId::kBoolean}) {
    const auto column = footer.Find({.id = ++id, .type = {.id = type}});
    if (!column || footer.groups().empty()) throw Error(ErrorKind::kData, "no such column");
    const parquet::StoredGroup& group = footer.groups()[0];
    const parquet::StoredChunk& chunk = group.chunks.at(column->leaf);
    parquet::PageCache cache(1 << 20);
    for (int pass = 0; pass < 2 && group.rows > 0; ++pass) {
      parquet::ChunkReader reader(cache);
      reader.Open(bytes.substr(std::min<size_t>(chunk.start, bytes.size()), chunk.size), {},
                  *column, group.rows);
      const std::vector<uint32_t> rows =
          type == TypeId::kBoolean ? std::vector{group.rows - 1} : reader.Find(sought);
      Require(reader.Pick(rows).definitions.size() == rows.size(), "each row is picked");
    }
  }
}

// The first byte is the message's kind, or else a zero for one that opens a connection.
void PostgresRequest(std::string_view bytes) {
  if (bytes.empty() || bytes[0] == '\0') {
    pgwire::ParseOpening(bytes.substr(bytes.empty() ? 0 : 1));
    return;
  }
  const pgwire::Request request = pgwire::ParseRequest(bytes[0], bytes.substr(1));
  const auto* bind = std::get_if<pgwire::Bind>(&request);
  if (bind == nullptr) return;
  // The portal's name stands in for the statement's types.
  const auto type = static_cast<pgwire::Oid>(ParseInteger(bind->portal).value_or(0));
  for (size_t i = 0; i < bind->values.size(); ++i) {
    const bool binary = bind->value_formats.IsBinary(i);
    const auto [read_as, text] = pgwire::ReadParameter(type, binary, bind->values[i]);
    if (!binary || !read_as.starts_with("DECIMAL") || read_as.ends_with(']') || !text) continue;
    std::string again;
    pgwire::PutNumeric(*text, again);
    Require(std::stod(pgwire::NumericText(again)) == std::stod(*text), "a numeric keeps its value");
  }
}

// Each value goes into each type of column that it could be meant for.
void PutEverywhere(std::string_view value, bool binary) {
  Schema schema;
  for (const TypeId id :
       {TypeId::kBoolean, TypeId::kInt, TypeId::kLong, TypeId::kDouble, TypeId::kDecimal,
        TypeId::kDate, TypeId::kTimestamp, TypeId::kBinary, TypeId::kString}) {
    schema.fields.push_back({.id = 1 + static_cast<int>(id),
                             .name = "c",
                             .type = {id, id == TypeId::kDecimal ? 38 : 0, 2}});
  }
  for (const parquet::Leaf& leaf : parquet::Layout(schema).leaves) {
    parquet::Buffer out;
    if (!binary)
      Require(bronze::PutText(value, leaf, out) == (out.size() > 0), "a misfit puts nothing");
    for (const pgwire::TypeInfo& type : pgwire::KnownTypes()) {
      if (!binary || !bronze::ReadsBinary(type.oid, leaf.type) || std::ssize(value) < type.size)
        continue;
      if (!bronze::PutBinary(type.oid, value, leaf, out)) {
        bronze::MisfitText(type.oid, value);
      }
    }
  }
}

void PostgresCopy(std::string_view bytes) {
  std::array<pgwire::CopyField, 2> fields;
  if (!pgwire::ParseCopyRow(bytes, bytes.starts_with('P'), fields)) return;
  for (const pgwire::CopyField& field : fields) {
    if (field) PutEverywhere(*field, /*binary=*/true);
  }
}

void PostgresChanges(std::string_view bytes) {
  const auto frame = pgwire::ParseFrame(bytes);
  const auto* data = std::get_if<pgwire::LogData>(&frame);
  if (data == nullptr) return;
  const pgwire::Logical logical = pgwire::ParseLogical(data->message);
  const auto* change = std::get_if<pgwire::RowChange>(&logical);
  if (change == nullptr) return;
  Require(change->before || change->after, "a change has a row");
  for (const pgwire::Datum& datum : change->after.value_or(pgwire::Tuple())) {
    pgwire::ParseArray(datum.text);
    PutEverywhere(datum.text, /*binary=*/false);
  }
}

}  // namespace

bool Run(std::string_view target, std::string_view bytes) {
  static const std::map<std::string_view, void (*)(std::string_view)> kTargets = {
      {"avro", Avro},
      {"avro_container", AvroContainer},
      {"commit", Commit},
      {"csv", Csv},
      {"delta_log", DeltaLog},
      {"deletion_vector", DeletionVector},
      {"events", Events},
      {"delta_schema", DeltaSchema},
      {"manifest", Manifest},
      {"grants", GrantStatements},
      {"values", Values},
      {"metadata", TableMetadata},
      {"own_parquet", OwnParquet},
      {"postgres_changes", PostgresChanges},
      {"postgres_copy", PostgresCopy},
      {"postgres_request", PostgresRequest},
      {"statements", Statements},
      {"stream_log", StreamLog}};
  try {
    kTargets.at(target)(bytes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace cupel::fuzz
