#include "ingest/postgres/feed.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/ids.h"
#include "base/quote.h"
#include "base/text.h"
#include "ingest/postgres/change_stream.h"
#include "ingest/postgres/copy.h"
#include "ingest/postgres/publication.h"

namespace cupel::postgres {
namespace {

constexpr int kAttempts = 5;

// It stays the same while only columns are added, after `last_column`, in which old rows are NULL.
std::string ShapeOf(const Followed& table, const std::string& membership, int last_column) {
  std::string text = fmt::format("{} {} {}", table.source.oid, membership,
                                 table.definition->From<PostgresSource>()->where);
  for (const SourceColumn& column : table.source.columns) {
    if (!column.selected || (column.number > last_column && !column.has_default)) continue;
    text += fmt::format("\n{} {} {} {}", column.number, column.name, column.type_name,
                        TypeName(column.column.type));
  }
  return Sha256::Of(text).substr(0, 16);
}

Error SlotLost(const SlotNote& note, const std::string& what) {
  return {ErrorKind::kData,
          fmt::format("the replication slot {} {}, so changes are missing", note.name, what),
          "run `cupel slot drop`; the next run then copies the tables again, and keeps what bronze "
          "has"};
}

}  // namespace

class Feeds::Feed {
 public:
  Feed(const std::vector<const BronzeTable*>& tables, Lakehouse& lakehouse, bool publishes)
      : lakehouse_(lakehouse),
        dsn_(tables.front()->From<PostgresSource>()->dsn),
        publishes_(publishes) {
    for (const BronzeTable* table : tables) {
      tables_.push_back({.definition = table,
                         .from = PositionFromJson(bronze::PositionOf(lakehouse, table->name))});
    }
    Slot slot(dsn_, lakehouse);
    CheckServer(slot.link());
    for (int attempt = 1; !Settle(slot); ++attempt) {
      if (attempt == kAttempts) throw Error(ErrorKind::kIo, "the source's columns keep changing");
    }
    Stream(slot);
  }

  Followed& Of(const BronzeTable& table) {
    return *std::ranges::find(tables_, &table, &Followed::definition);
  }

 private:
  bool in_production() const { return lakehouse_.project().environment.empty(); }

  // Returns all that would make a copy of it differ.
  std::string Describe(Slot& slot) {
    std::string shapes;
    for (Followed& table : tables_) {
      bronze::AboutSource(*table.definition, [&] {
        table.source = DescribeSource(slot.link(), *table.definition);
        CheckTable(slot.link(), *table.definition, lakehouse_.project(), table.source);
        RequireOneReader(table);
      });
      shapes += ShapeOf(table, "", INT32_MAX);
    }
    return shapes;
  }

  void RequireOneReader(const Followed& table) const {
    for (const Followed& other : tables_) {
      if (&other == &table) return;
      if (other.source.oid != table.source.oid) continue;
      throw Error(ErrorKind::kProject,
                  fmt::format("{} follows {} already", other.definition->name.ToString(),
                              table.source.sql_name),
                  "read that bronze table from both of its silver tables");
    }
  }

  // Decides which tables are copied, and where in the log the run ends. False if a table's columns
  // changed meanwhile.
  bool Settle(Slot& slot) {
    const std::string shapes = Describe(slot);
    const std::vector<Followed*> copied = ToBeCopied(slot);
    std::string snapshot;
    if (copied.empty()) {
      end_ = in_production() ? EndOfLog(slot.link(), publishes_) : 0;
    } else if (publishes_) {
      slot.Create();
      for (const Followed* table : copied) {
        bronze::AboutSource(*table->definition, [&] {
          Publish(slot, table->source, table->definition->From<PostgresSource>()->where);
        });
      }
      snapshot = SnapshotInLog();
    } else {
      end_ = EndOfLog(slot.link(), /*may_write=*/false);
      snapshot = ExportSnapshot(holder_.emplace(dsn_, lakehouse_.context().cancellation),
                                copied.front()->source);
    }
    const Micros now = ParseTimestamp(slot.link().Value("SELECT now()")).value_or(Now());
    if (Describe(slot) != shapes) return false;
    for (Followed& table : tables_) {
      const int last = table.source.columns.empty() ? 0 : table.source.columns.back().number;
      table.to = {table.from.slot,
                  table.from.copy,
                  ShapeOf(table, MembershipOf(slot, table.source), last),
                  last,
                  end_,
                  table.from.changed_at};
      if (std::ranges::count(copied, &table) == 0) continue;
      table.snapshot = snapshot;
      table.copied_at = now;
      table.to.slot = publishes_ ? slot.note().name : "";
      table.to.copy = Hex(RandomBytes(8));
    }
    return true;
  }

  std::vector<Followed*> ToBeCopied(Slot& slot) {
    std::vector<Followed*> copied;
    const std::optional<Slot::State> state = slot.Look();
    if (state && state->lost && in_production())
      throw SlotLost(slot.note(), "has lost its log or its publication");
    for (Followed& table : tables_) {
      const Position& from = table.from;
      if (!in_production() && !from.copy.empty()) continue;
      if (from.slot == slot.note().name) {
        if (!state) throw SlotLost(slot.note(), "is gone");
        // A plan holds no lock, so a run may have overtaken it.
        if (publishes_ && state->confirmed > slot.note().Reached(from)) {
          throw SlotLost(slot.note(), "has moved past " + table.definition->name.ToString());
        }
        if (from.shape == ShapeOf(table, MembershipOf(slot, table.source), from.last_column))
          continue;
        table.why_again = "its columns, its `where` or its place in the publication changed";
      } else if (!from.copy.empty()) {
        table.why_again = "its slot is new";
      }
      copied.push_back(&table);
    }
    return copied;
  }

  // A new slot has a snapshot that sees exactly the commits before its start. This one goes with
  // its connection.
  std::string SnapshotInLog() {
    Link& link = holder_.emplace(dsn_, lakehouse_.context().cancellation, Link::Kind::kReplication);
    const Link::Row row = link.Query(fmt::format("CREATE_REPLICATION_SLOT cupel_copy_{} TEMPORARY "
                                                 "LOGICAL pgoutput EXPORT_SNAPSHOT",
                                                 Hex(RandomBytes(6))),
                                     Link::Wait::kLong)
                              .at(0);
    end_ = pgwire::ParseLsn(row.at(1));
    return row.at(2);
  }

  void Stream(Slot& slot) {
    SlotNote& note = slot.note();
    std::vector<Subscriber> subscribers;
    for (Followed& table : tables_) {
      if (in_production() && table.from.slot == note.name && note.Reached(table.from) < end_) {
        subscribers.push_back({table, note.Reached(table.from)});
      }
    }
    if (subscribers.empty()) return;
    slot.WhenFree([&] {
      Link link(dsn_, lakehouse_.context().cancellation, Link::Kind::kReplication);
      ReadChanges(link, note.name, end_, subscribers);
    });
    if (!publishes_) return;
    const auto before = note.idle;
    for (const Subscriber& each : subscribers) {
      if (!each.table.changes) note.idle[each.table.from.copy] = {each.table.from.lsn, end_};
    }
    if (note.idle != before) slot.SaveNote();
  }

  Lakehouse& lakehouse_;
  std::string dsn_;
  bool publishes_;
  std::vector<Followed> tables_;
  pgwire::Lsn end_ = 0;
  std::optional<Link> holder_;  // Of the copies' snapshot.
};

Feeds::Feeds(Lakehouse& lakehouse, std::vector<const BronzeTable*> tables, bool publishes)
    : lakehouse_(lakehouse), tables_(std::move(tables)), publishes_(publishes) {}

Feeds::~Feeds() = default;

Followed& Feeds::Of(const BronzeTable& table) {
  const std::string& dsn = table.From<PostgresSource>()->dsn;
  if (failures_.contains(dsn)) throw Error(failures_.at(dsn));
  std::unique_ptr<Feed>& feed = feeds_[dsn];
  if (feed) return feed->Of(table);
  std::vector<const BronzeTable*> together = tables_;
  std::erase_if(together, [&](const BronzeTable* other) {
    const auto* source = other->From<PostgresSource>();
    return source == nullptr || !other->OfChanges() || source->dsn != dsn;
  });
  try {
    feed = bronze::AboutSource(
        table, [&] { return std::make_unique<Feed>(together, lakehouse_, publishes_); });
  } catch (const Error& error) {
    failures_.emplace(dsn, error);
    throw;
  }
  return feed->Of(table);
}

}  // namespace cupel::postgres
