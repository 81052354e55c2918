#include "eventlog/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace cupel::stream {
namespace {

// The position before the first that a kept snapshot took from the log.
Position BeforeOldestSnapshot(const Table& table, const std::string& log_id, Position read) {
  const std::string key = FirstPositionKey(log_id);
  for (const Snapshot& snapshot : table.snapshots()) {
    const auto first = snapshot.summary.find(key);
    if (first == snapshot.summary.end()) continue;
    read = std::min(read, ParseInteger(first->second).value_or(1) - 1);
  }
  return read;
}

// One bronze table's place in one stream.
struct Reader {
  TableName table;
  std::string stream;
  std::string log_id;
  Cursor cursor;
};

std::vector<Reader> Readers(Lakehouse& lakehouse) {
  const Project& project = lakehouse.project();
  if (project.streams.empty()) return {};
  std::vector<Reader> readers;
  std::map<TableName, RunStep> steps = lakehouse.catalog().StepsAsOf();
  for (const BronzeTable& bronze : project.bronze) {
    for (const Stream* stream : StreamsOf(project, bronze)) {
      const std::string id = LogOf(lakehouse, stream->name).ReadManifest().value_or(Manifest{}).id;
      readers.push_back(
          {bronze.name, stream->name, id, ParseCursors(steps[bronze.name].state)[id]});
    }
  }
  return readers;
}

}  // namespace

Cursors ParseCursors(const std::string& state) {
  Cursors cursors;
  if (state.empty()) return cursors;
  const Json logs = ParseJson(state, "a bronze table's state").value("logs", Json::object());
  for (const auto& [id, cursor] : logs.items()) {
    cursors[id] = {cursor.at("position"), cursor.at("segment"), cursor.at("offset")};
  }
  return cursors;
}

std::string CursorsText(const Cursors& cursors) {
  Json logs = Json::object();
  for (const auto& [id, cursor] : cursors) {
    logs[id] = {
        {"position", cursor.position}, {"segment", cursor.segment}, {"offset", cursor.offset}};
  }
  return DumpJson({{"logs", logs}});
}

std::string FirstPositionKey(const std::string& log_id) { return "cupel.stream.first." + log_id; }

std::vector<const Stream*> StreamsOf(const Project& project, const BronzeTable& table) {
  std::vector<const Stream*> streams;
  for (const Stream& stream : project.streams) {
    const auto names_it = [&](const SourceSpec& source) {
      const auto* from = std::get_if<StreamSource>(&source);
      return from != nullptr && SameName(from->stream, stream.name);
    };
    if (std::ranges::any_of(table.from, names_it)) streams.push_back(&stream);
  }
  return streams;
}

EventLog LogOf(Lakehouse& lakehouse, const std::string& stream) {
  return {LogFolder(lakehouse.project(), stream), lakehouse.shared_storage()};
}

std::map<std::string, Cursor> ReadSoFar(Lakehouse& lakehouse) {
  std::map<std::string, Cursor> read;
  for (const Reader& reader : Readers(lakehouse)) {
    Cursor& least = read.try_emplace(reader.stream, reader.cursor).first->second;
    if (reader.cursor.position < least.position) least = reader.cursor;
  }
  return read;
}

Position NoLongerNeeded(Lakehouse& lakehouse, const std::string& stream) {
  std::optional<Position> least;
  for (const Reader& reader : Readers(lakehouse)) {
    if (reader.stream != stream) continue;
    const TablePtr table = lakehouse.warehouse().Find(reader.table);
    const Position own =
        table ? BeforeOldestSnapshot(*table, reader.log_id, reader.cursor.position) : 0;
    least = std::min(least.value_or(own), own);
  }
  return least.value_or(0);
}

void RequireReplayable(Lakehouse& lakehouse, const BronzeTable& table, const std::string& state) {
  if (StreamsOf(lakehouse.project(), table).empty()) return;
  Cursors then = ParseCursors(state);
  std::map<std::string, Position> trimmed;
  for (const Stream& stream : lakehouse.project().streams) {
    const EventLog log = LogOf(lakehouse, stream.name);
    if (const auto manifest = log.ReadManifest()) trimmed[manifest->id] = log.Trimmed();
  }
  for (const auto& [id, now] : ParseCursors(lakehouse.catalog().StepsAsOf()[table.name].state)) {
    const Position kept = then[id].position;
    if (kept >= now.position || (trimmed.contains(id) && trimmed[id] <= kept)) continue;
    throw Error(ErrorKind::kData,
                fmt::format("this would take events from position {} on out of {}, and the "
                            "stream's log no longer holds them all",
                            kept + 1, table.name.ToString()),
                "choose a later run; to replay rules over old events, use `cupel run --full`");
  }
}

}  // namespace cupel::stream
