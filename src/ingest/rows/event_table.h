// A bronze table that a database or a topic feeds, within one run. A run's rows are one load.
//
// The source may have let go of what bronze has taken. So a rollback tags the rows that it undoes,
// and the next run brings them back from there, with the position that followed them.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "engine/engine.h"
#include "ingest/ingest.h"

namespace cupel::bronze {

// On the snapshot that holds what a rollback undid.
inline constexpr const char* kUndoneTag = "cupel-undone";

struct EventColumn {
  std::string name;
  Type type;
  bool json = false;
};

// For a rollback, before it restores the table.
void KeepForReplay(const Table& table, Draft& draft);
// Where the table's next read starts: after the loads that wait to be replayed, if any do.
Json PositionOf(Lakehouse& lakehouse, const TableName& table);

class EventTable {
 public:
  // Replays what a rollback undid. `source` is as _source_file shows it.
  EventTable(const BronzeTable& table, const IngestRequest& request, Lakehouse& lakehouse,
             Draft& draft, std::string source);

  // An empty object before the first read.
  const Json& position() const { return position_; }
  TablePtr table() { return draft_.Find(definition_.name); }  // Null until Fit has made it.
  Load& load() { return load_; }
  void Notice(const std::string& text);

  // Gives the table these columns too. One that it has in another type becomes a type that holds
  // both, at worst text, and its rows are then written again.
  void Fit(const std::vector<EventColumn>& columns);
  // The type that Fit would give the column.
  Type TypeFor(const EventColumn& column);

  WriteSpec Spec();
  // Files whose rows have the load's provenance, and are counted in it.
  void Add(const std::vector<DataFile>& files);
  // Adds the rows of a query. It has some of the table's columns, and none of provenance.
  void AddQuery(duck::Session& session, const std::string& sql);
  // SQL for the table's rows, with those that were added.
  std::string Rows(duck::Session& session, const Predicate& filter = {});

  IngestResult Finish(const Json& position);

 private:
  void Replay();
  void Retype(const Table& before);

  const BronzeTable& definition_;
  const IngestRequest& request_;
  Lakehouse& lakehouse_;
  Draft& draft_;
  Json position_;
  Load load_;
  Change change_;
  IngestResult result_;
};

}  // namespace cupel::bronze
