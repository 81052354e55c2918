// The replication slot and the publication that a warehouse has in one source database. They share
// a name, and serve all of that database's tables.
//
// A table's position says that bronze has every change that committed before it. The slot is moved
// only as far as the published position of the table that is furthest behind. A table with no new
// change publishes nothing, so a note in the warehouse says how far it has been idle.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "ingest/postgres/link.h"
#include "lakehouse/lakehouse.h"
#include "pgwire/changes.h"

namespace cupel::postgres {

// Where one table stands in the log.
struct Position {
  std::string slot;   // Empty for a copy that no stream follows.
  std::string copy;   // Names the copy that the stream follows.
  std::string shape;  // A hash of what was copied.
  int last_column = 0;
  pgwire::Lsn lsn = 0;
  Micros changed_at = 0;
};
Position PositionFromJson(const Json& json);
Json ToJson(const Position& position);

// What the warehouse knows of a slot, in _cupel/slots/.
struct SlotNote {
  std::string name;
  std::string database;
  std::map<std::string, std::pair<pgwire::Lsn, pgwire::Lsn>> idle;  // By copy: from, and through.
  int64_t lag_bytes = 0;  // Of the log that it held back, when it was last looked at.
  Micros looked_at = 0;

  pgwire::Lsn Reached(const Position& position) const;
};
std::vector<SlotNote> SlotNotes(Lakehouse& lakehouse);

// It holds the slot's lock, across processes.
class Slot {
 public:
  Slot(const std::string& dsn, Lakehouse& lakehouse);

  struct State {
    pgwire::Lsn confirmed = 0;
    int64_t lag_bytes = 0;
    bool lost = false;  // The server has removed log that it needed.
  };

  Link& link() { return link_; }
  SlotNote& note() { return note_; }
  void SaveNote();

  std::optional<State> Look();
  // Makes the publication and the slot, where they are missing.
  void Create();
  // Does `work`, once whoever used the slot before has let go of it.
  void WhenFree(const std::function<void()>& work);
  void Advance(pgwire::Lsn lsn);
  // Both go, and the next run copies its tables again. False if there was neither.
  bool Drop();

 private:
  Lakehouse& lakehouse_;
  Link link_;
  std::string location_;
  std::unique_ptr<Lock> lock_;
  SlotNote note_;
};

// Moves each slot as far as published runs allow. Runs that poll do so every few seconds.
void ReleaseSlots(Lakehouse& lakehouse, bool polling);
// One table of each database whose changes the project follows.
std::vector<const BronzeTable*> SlotOwners(const Project& project);

}  // namespace cupel::postgres
