// From pgoutput's messages to bronze's rows, each of which stands on its own: a changed key is a
// delete and an insert, a truncation is a delete of every row, and no value is left out.
#pragma once

#include "ingest/postgres/feed.h"

namespace cupel::postgres {

// Also brings the table's `to.changed_at` up to date. REQUIRES: bronze has its columns.
void WriteChanges(Followed& table, bronze::EventTable& events, Lakehouse& lakehouse);

// Adds a delete for each row that stands, unless it came in this load at or after `kept_from`.
void DeleteStanding(const Followed& table, pgwire::Lsn lsn, int64_t kept_from,
                    bronze::EventTable& events, Lakehouse& lakehouse);

}  // namespace cupel::postgres
