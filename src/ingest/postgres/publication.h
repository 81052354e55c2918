// Which tables a slot's publication has. Adding one must never make the table's own writes fail.
#pragma once

#include <string>

#include "ingest/postgres/slot.h"
#include "ingest/postgres/source_table.h"

namespace cupel::postgres {

// These throw, with the remedy, if changes cannot be followed. They change nothing.
void CheckServer(Link& link);
// It also leaves out the generated columns that no change would bring.
void CheckTable(Link& link, const BronzeTable& definition, const Project& project,
                SourceTable& table);

// Changes whenever the table joins the publication. Empty while it is not in it.
std::string MembershipOf(Slot& slot, const SourceTable& table);
// Makes the table join anew, for the rows that match `where`.
void Publish(Slot& slot, const SourceTable& table, const std::string& where);

}  // namespace cupel::postgres
