#include "ingest/postgres/slot.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/ids.h"
#include "base/quote.h"
#include "base/text.h"
#include "ingest/postgres/source_table.h"
#include "storage/backoff.h"
#include "storage/location.h"

namespace cupel::postgres {
namespace {

constexpr Micros kReleasePeriod = 5 * kSecond;
constexpr const char* kInUse = "55006";
constexpr const char* kNotAllowed = "42501";

std::string FolderOf(Lakehouse& lakehouse) {
  return JoinLocation(lakehouse.warehouse().options().location, "_cupel/slots");
}

SlotNote ReadNote(Storage& storage, const std::string& location) {
  const Json json = ParseJson(storage.Read(location), location);
  return {json.value("name", ""), json.value("database", ""),
          json.value("idle", decltype(SlotNote::idle)()), json.value("lag_bytes", int64_t{0}),
          json.value("looked_at", Micros{0})};
}

std::string NewSlotName(const std::string& project) {
  std::string name = Lower(project).substr(0, 40);
  std::ranges::replace_if(
      name, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, '_');
  return fmt::format("cupel_{}_{}", name, Hex(RandomBytes(6)));
}

void Release(const BronzeTable& owner, Lakehouse& lakehouse) {
  Slot slot(owner.From<PostgresSource>()->dsn, lakehouse);
  SlotNote& note = slot.note();
  std::optional<Slot::State> state = slot.Look();
  if (!state) return;
  std::optional<pgwire::Lsn> least;
  std::set<std::string> copies;
  for (const BronzeTable& table : lakehouse.project().bronze) {
    if (table.From<PostgresSource>() == nullptr || !table.OfChanges()) continue;
    const Position position = PositionFromJson(bronze::PositionOf(lakehouse, table.name));
    if (position.slot != note.name) continue;
    copies.insert(position.copy);
    least = std::min(least.value_or(UINT64_MAX), note.Reached(position));
  }
  if (least && *least > state->confirmed && !state->lost) {
    slot.Advance(*least);
    state = slot.Look();
  }
  std::erase_if(note.idle, [&](const auto& entry) { return !copies.contains(entry.first); });
  note.lag_bytes = state.value_or(Slot::State()).lag_bytes;
  note.looked_at = Now();
  slot.SaveNote();
}

}  // namespace

Position PositionFromJson(const Json& json) {
  return {json.value("slot", ""),
          json.value("copy", ""),
          json.value("shape", ""),
          json.value("last_column", 0),
          json.value("lsn", pgwire::Lsn{0}),
          json.value("changed_at", Micros{0})};
}

Json ToJson(const Position& position) {
  return {{"slot", position.slot},   {"copy", position.copy},
          {"shape", position.shape}, {"last_column", position.last_column},
          {"lsn", position.lsn},     {"changed_at", position.changed_at}};
}

pgwire::Lsn SlotNote::Reached(const Position& position) const {
  const auto span = idle.find(position.copy);
  return span != idle.end() && span->second.first == position.lsn ? span->second.second
                                                                  : position.lsn;
}

std::vector<SlotNote> SlotNotes(Lakehouse& lakehouse) {
  std::vector<SlotNote> notes;
  if (SlotOwners(lakehouse.project()).empty()) return notes;
  for (const FileInfo& file : lakehouse.storage().List(FolderOf(lakehouse), /*recursive=*/false)) {
    if (file.location.ends_with(".json"))
      notes.push_back(ReadNote(lakehouse.storage(), file.location));
  }
  return notes;
}

Slot::Slot(const std::string& dsn, Lakehouse& lakehouse)
    : lakehouse_(lakehouse), link_(dsn, lakehouse.context().cancellation) {
  const Link::Row row = link_
                            .Query(
                                "SELECT system_identifier || ' ' || oid, datname FROM "
                                "pg_control_system(), pg_database "
                                "WHERE datname = current_database()")
                            .at(0);
  const std::string key = Sha256::Of(row[0]).substr(0, 16);
  location_ = JoinLocation(FolderOf(lakehouse), key + ".json");
  lock_ = lakehouse.warehouse().WaitForLock("slot-" + key);
  note_ = lakehouse.storage().Stat(location_)
              ? ReadNote(lakehouse.storage(), location_)
              : SlotNote{NewSlotName(lakehouse.project().name), row[1]};
}

void Slot::SaveNote() {
  lakehouse_.storage().Replace(location_, DumpJson({{"name", note_.name},
                                                    {"database", note_.database},
                                                    {"idle", note_.idle},
                                                    {"lag_bytes", note_.lag_bytes},
                                                    {"looked_at", note_.looked_at}}));
}

std::optional<Slot::State> Slot::Look() {
  const std::vector<Link::Row> rows = link_.Query(
      "SELECT coalesce(confirmed_flush_lsn, '0/0'), (pg_current_wal_lsn() - restart_lsn)::bigint, "
      "wal_status = 'lost' OR NOT EXISTS (SELECT FROM pg_publication WHERE pubname = slot_name) "
      "FROM pg_replication_slots WHERE slot_name = " +
      QuoteText(note_.name));
  if (rows.empty()) return std::nullopt;
  return State{pgwire::ParseLsn(rows[0][0]), ParseInteger(rows[0][1]).value_or(0),
               rows[0][2] == "t"};
}

void Slot::Create() {
  SaveNote();
  const std::string name = QuoteText(note_.name);
  try {
    if (link_.Query("SELECT 1 FROM pg_publication WHERE pubname = " + name).empty()) {
      link_.Query(fmt::format("CREATE PUBLICATION {} WITH (publish_via_partition_root = true{})",
                              note_.name,
                              link_.version() >= 18 ? ", publish_generated_columns = stored" : ""));
    }
  } catch (const Refused& refused) {
    if (refused.state() != kNotAllowed) throw;
    throw Error(
        ErrorKind::kDenied, "the user may not create a publication",
        fmt::format("as the database's owner: GRANT CREATE ON DATABASE {} TO {}",
                    QuoteName(note_.database), QuoteName(link_.Value("SELECT current_user"))));
  }
  // A client that died may have left one that is still being made.
  WhenFree([&] {
    if (link_.Value(
            "SELECT confirmed_flush_lsn IS NULL FROM pg_replication_slots WHERE slot_name = " +
            name) == "t") {
      throw Refused(kInUse, "the slot is still being created", "");
    }
  });
  if (!Look())
    link_.Query(fmt::format("SELECT pg_create_logical_replication_slot({}, 'pgoutput')", name),
                Link::Wait::kLong);
}

void Slot::WhenFree(const std::function<void()>& work) {
  Cancellation& cancellation = lakehouse_.context().cancellation;
  for (const Micros start = SteadyNow();; cancellation.Sleep(5 * kMillisecond)) {
    try {
      return work();
    } catch (const Refused& refused) {
      if (refused.state() != kInUse || SteadyNow() - start > NetworkTimeout()) throw;
    }
    // We hold its lock, so this is a session of ours whose client is gone.
    if (SteadyNow() - start > NetworkTimeout() / 10) {
      link_.Query(
          "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = " +
          QuoteText(note_.name));
    }
  }
}

void Slot::Advance(pgwire::Lsn lsn) {
  WhenFree([&] {
    link_.Query(fmt::format("SELECT pg_replication_slot_advance({}, '{}')", QuoteText(note_.name),
                            pgwire::FormatLsn(lsn)),
                Link::Wait::kLong);
  });
}

bool Slot::Drop() {
  const bool known = lakehouse_.storage().Stat(location_).has_value();
  if (Look())
    WhenFree([&] {
      link_.Query(fmt::format("SELECT pg_drop_replication_slot({})", QuoteText(note_.name)));
    });
  link_.Query("DROP PUBLICATION IF EXISTS " + note_.name, Link::Wait::kLong);
  lakehouse_.storage().Remove(location_);
  return known;
}

std::vector<const BronzeTable*> SlotOwners(const Project& project) {
  std::vector<const BronzeTable*> owners;
  std::set<std::string> seen;
  for (const BronzeTable& table : project.bronze) {
    const auto* source = table.From<PostgresSource>();
    if (source != nullptr && table.OfChanges() && seen.insert(source->dsn).second)
      owners.push_back(&table);
  }
  return owners;
}

void ReleaseSlots(Lakehouse& lakehouse, bool polling) {
  if (!lakehouse.project().environment.empty()) return;
  const auto due = [](const SlotNote& note) {
    return std::abs(Now() - note.looked_at) > kReleasePeriod;
  };
  for (const BronzeTable* owner : SlotOwners(lakehouse.project())) {
    try {
      if (polling && owner == SlotOwners(lakehouse.project()).front() &&
          std::ranges::none_of(SlotNotes(lakehouse), due))
        return;
      bronze::AboutSource(*owner, [&] { Release(*owner, lakehouse); });
    } catch (const Error& error) {
      lakehouse.context().log.Debug(fmt::format("the slot was not moved: {}", error.what()));
    }
  }
}

}  // namespace cupel::postgres
