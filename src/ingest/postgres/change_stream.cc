#include "ingest/postgres/change_stream.h"

#include <fmt/format.h>

#include "base/overloaded.h"
#include "pgwire/bytes.h"

namespace cupel::postgres {
namespace {

// Deals a stream's messages out to its tables.
class Dealer {
 public:
  Dealer(const std::vector<Subscriber>& subscribers, pgwire::Lsn end) : end_(end) {
    for (const Subscriber& each : subscribers) hands_.emplace(each.table.source.oid, Hand{each});
  }

  bool in_transaction() const { return !begin_.empty(); }

  // False for the first transaction that lies past the end.
  bool Take(std::string_view message) {
    // Nearly all are these, and need not be taken apart twice.
    if (message.starts_with('I') || message.starts_with('U') || message.starts_with('D')) {
      Give(pgwire::Reader(message.substr(1)).Take<pgwire::Oid>(), message);
      return true;
    }
    std::visit(Overloaded{[&](const pgwire::BeginTransaction& begin) {
                            commit_ = begin.commit;
                            begin_ = message;
                          },
                          [&](const pgwire::CommitTransaction&) { begin_.clear(); },
                          [&](const pgwire::Relation& relation) {
                            if (hands_.contains(relation.table))
                              hands_.at(relation.table).relation = message;
                          },
                          [&](const pgwire::Truncation& truncation) {
                            for (const pgwire::Oid table : truncation.tables) Give(table, message);
                          },
                          [](const auto&) {}},
               pgwire::ParseLogical(message));
    return commit_ < end_;
  }

 private:
  struct Hand {
    Subscriber subscriber;
    std::string relation;    // That it has yet to be given.
    pgwire::Lsn commit = 0;  // Of the last transaction that it was given.
  };

  void Give(pgwire::Oid oid, std::string_view message) {
    const auto found = hands_.find(oid);
    if (found == hands_.end() || commit_ < found->second.subscriber.from) return;
    Hand& hand = found->second;
    Followed& table = hand.subscriber.table;
    if (!table.changes) table.changes = std::make_unique<bronze::MessageFile>();
    if (std::exchange(hand.commit, commit_) != commit_) table.changes->Add(begin_);
    if (!hand.relation.empty()) {
      const auto relation = std::get<pgwire::Relation>(pgwire::ParseLogical(hand.relation));
      table.columns_sent.insert(relation.columns.begin(), relation.columns.end());
      table.changes->Add(std::exchange(hand.relation, {}));
    }
    table.changes->Add(message);
  }

  pgwire::Lsn end_;
  std::map<pgwire::Oid, Hand> hands_;
  std::string begin_;
  pgwire::Lsn commit_ = 0;
};

}  // namespace

pgwire::Lsn EndOfLog(Link& link, bool may_write) {
  // Only what is on disk is sent. Committing an empty message puts all before it there.
  return pgwire::ParseLsn(
      link.Value(may_write ? "SELECT CASE WHEN pg_current_wal_insert_lsn() > flushed THEN "
                             "pg_logical_emit_message(true, 'cupel', '') "
                             "ELSE flushed END FROM pg_current_wal_flush_lsn() AS flushed"
                           : "SELECT pg_current_wal_flush_lsn()"));
}

void ReadChanges(Link& link, const std::string& slot, pgwire::Lsn end,
                 const std::vector<Subscriber>& subscribers) {
  link.Query(fmt::format(
      "START_REPLICATION SLOT {0} LOGICAL {1} (proto_version '1', publication_names '{0}')", slot,
      pgwire::FormatLsn(std::ranges::min_element(subscribers, {}, &Subscriber::from)->from)));
  link.ReadInBulk();
  Dealer dealer(subscribers, end);
  const auto ask = [&] { link.SendCopy(pgwire::StatusFrame(/*wants_answer=*/true)); };
  while (const std::optional<std::string_view> bytes = link.NextCopy(Link::Wait::kShort, ask)) {
    const auto frame = pgwire::ParseFrame(*bytes);
    if (const auto* data = std::get_if<pgwire::LogData>(&frame)) {
      if (!dealer.Take(data->message)) return;
      continue;
    }
    const auto& keepalive = std::get<pgwire::Keepalive>(frame);
    if (keepalive.sent >= end && !dealer.in_transaction()) return;
    if (keepalive.wants_answer) link.SendCopy(pgwire::StatusFrame(/*wants_answer=*/false));
  }
  throw Error(ErrorKind::kIo, "PostgreSQL ended the stream of changes",
              "the next run reads them again");
}

}  // namespace cupel::postgres
