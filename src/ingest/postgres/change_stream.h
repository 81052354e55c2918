// Reads a slot's stream up to a place in the log, and confirms none of it.
#pragma once

#include <string>
#include <vector>

#include "ingest/postgres/feed.h"

namespace cupel::postgres {

// A place before which every commit so far lies, and up to which the slot can be read now. Without
// `may_write`, commits that are not yet on disk may lie after it.
pgwire::Lsn EndOfLog(Link& link, bool may_write);

struct Subscriber {
  Followed& table;
  pgwire::Lsn from = 0;
};

// Gives each table the transactions that committed from its own place up to `end`.
void ReadChanges(Link& link, const std::string& slot, pgwire::Lsn end,
                 const std::vector<Subscriber>& subscribers);

}  // namespace cupel::postgres
