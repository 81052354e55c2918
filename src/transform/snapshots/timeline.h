// The SQL that follows each key through a series of snapshots. A key's life is cut into stretches
// by the snapshots that lack it. In a history a stretch has a version for each change of what is
// tracked; otherwise only the last row of a stretch that has not ended stands.
//
// A key whose row is in quarantine is not absent. A snapshot ends no stretch if none of its rows is
// kept, or one of its files was set aside.
#pragma once

#include <string>
#include <vector>

#include "transform/rules/row_query.h"

namespace cupel {

// Relations with the columns of RowQuery::kept. Any may be empty text, but not all.
struct Sightings {
  std::string standing;  // Stored rows that stood just before the first of the snapshots.
  std::string kept;      // The snapshots' rows that pass the rules.
  std::string held;      // Those in quarantine, of which only the key and the moment count.
  std::vector<std::string> incomplete;  // The moments that lack a file, as SQL.
};

// The column that holds the moment of a row's snapshot.
const Field& MomentOf(const RowQuery& rules);

// A query for the rows that stand in the end, or stood at some time, as they are stored.
std::string TimelineSql(const Unique& unique, const RowQuery& rules, const Sightings& sightings,
                        Engine& engine);

}  // namespace cupel
