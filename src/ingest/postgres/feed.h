// One run's reading of a database's changes. All of its tables are brought to one place in the log:
// some by the changes up to there, and others by a copy as of there. So a source transaction is
// published whole, and a copy meets its stream with no gap and no repeat.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ingest/postgres/slot.h"
#include "ingest/postgres/source_table.h"
#include "ingest/rows/message_file.h"

namespace cupel::postgres {

// What the feed has for one table.
struct Followed {
  const BronzeTable* definition = nullptr;
  SourceTable source;
  Position from;
  Position to;  // As it will stand, if it gains a row.
  // pgoutput's messages: its relations, changes and truncations, and the start of their
  // transactions.
  std::unique_ptr<bronze::MessageFile> changes;
  std::set<std::string> columns_sent;
  std::string snapshot;  // Set if the table is to be copied, after its changes.
  Micros copied_at = 0;
  std::string why_again;  // Why it is copied, though it has been before.
};

class Feeds {
 public:
  // `tables` are those of the run. Unless it `publishes` to production, nothing changes at a
  // source.
  Feeds(Lakehouse& lakehouse, std::vector<const BronzeTable*> tables, bool publishes);
  ~Feeds();

  // The first call for a database reads it, and a failure then stands for all of its tables.
  Followed& Of(const BronzeTable& table);

 private:
  class Feed;

  Lakehouse& lakehouse_;
  std::vector<const BronzeTable*> tables_;
  bool publishes_;
  std::map<std::string, std::unique_ptr<Feed>> feeds_;  // By connection string.
  std::map<std::string, Error> failures_;
};

}  // namespace cupel::postgres
