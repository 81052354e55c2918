#include "ingest/erase/logged_events.h"

#include <fmt/format.h>

#include "base/json.h"
#include "engine/duckdb/row_stage.h"
#include "eventlog/blanking.h"
#include "eventlog/events.h"
#include "eventlog/replay.h"
#include "table/provenance.h"

namespace cupel::bronze {
namespace {

constexpr std::string_view kSourcePrefix = "stream.";
constexpr const char* kPositionColumn = "cupel_position";

std::set<stream::Position> Search(const Table& table, const stream::EventLog& log,
                                  const stream::Manifest& manifest, const stream::Cursor& from,
                                  const std::string& condition, duck::Session& session) {
  Schema schema = table.schema();
  schema.fields.push_back({.name = kPositionColumn, .type = {TypeId::kLong}});
  std::vector<stream::FieldType> types;
  for (const Stream::Field& field : manifest.fields) types.push_back(stream::TypeOf(field));
  duck::RowStage stage(session, schema);
  std::vector<stream::FieldValue> values;
  std::vector<duck::RowStage::Cell> row(schema.fields.size());
  log.Read(from, [&](const stream::Batch& batch) {
    std::string_view bytes = batch.events;
    for (stream::Position position = batch.first; position <= batch.last(); ++position) {
      if (!stream::DecodeEvent(types, bytes, values)) continue;
      for (size_t i = 0; i < values.size(); ++i) {
        const Field* field = schema.Find(manifest.fields[i].name);
        if (field != nullptr) row[field - schema.fields.data()] = values[i];
      }
      row.back() = position;
      stage.Add(row);
    }
  });
  const Rows found = session.Query(
      fmt::format("SELECT {} FROM ({}) WHERE {}", kPositionColumn, stage.Finish(), condition));
  std::set<stream::Position> positions;
  for (size_t i = 0; i < found.size(); ++i) positions.insert(found.Integer(i, 0));
  return positions;
}

}  // namespace

void AddPositions(const Rows& rows, const LoadsById& loads, Lakehouse& lakehouse,
                  LogPositions& positions) {
  std::map<LoadId, std::vector<int64_t>> by_load;
  for (size_t i = 0; i < rows.size(); ++i)
    by_load[rows.Integer(i, 0)].push_back(rows.Integer(i, 1));
  for (const auto& [id, numbers] : by_load) {
    if (!loads.contains(id) || !loads.at(id).source.starts_with(kSourcePrefix)) continue;
    const std::string name = loads.at(id).source.substr(kSourcePrefix.size());
    const Json detail = ParseJson(loads.at(id).detail, "a load's detail");
    const auto manifest = stream::LogOf(lakehouse, name).ReadManifest();
    if (!manifest || manifest->id != detail.value("log", "")) continue;
    const auto first = detail.at("first_position").get<int64_t>();
    for (const int64_t row : numbers) positions[name].insert(first + row);
  }
}

int64_t AddWaitingEvents(const Table& table, const std::string& state, const std::string& condition,
                         Lakehouse& lakehouse, LogPositions& positions) {
  const BronzeTable* definition = lakehouse.project().FindBronze(table.name());
  if (definition == nullptr) return 0;
  int64_t count = 0;
  for (const Stream* source : stream::StreamsOf(lakehouse.project(), *definition)) {
    const stream::EventLog log = stream::LogOf(lakehouse, source->name);
    const std::optional<stream::Manifest> manifest = log.ReadManifest();
    if (!manifest) continue;
    const stream::Cursors cursors = stream::ParseCursors(state);
    const stream::Cursor from = cursors.contains(manifest->id)
                                    ? cursors.at(manifest->id)
                                    : stream::Cursor{.position = log.Trimmed()};
    duck::Session session(lakehouse.duckdb());
    std::set<stream::Position> found = Search(table, log, *manifest, from, condition, session);
    count += std::ssize(found);
    if (!found.empty()) positions[source->name].merge(found);
  }
  return count;
}

int64_t BlankAll(const LogPositions& positions, Lakehouse& lakehouse) {
  int64_t blanked = 0;
  for (const auto& [name, events] : positions) {
    blanked += stream::BlankEvents(stream::LogOf(lakehouse, name), events);
  }
  return blanked;
}

}  // namespace cupel::bronze
