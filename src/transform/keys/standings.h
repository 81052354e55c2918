// Ranks the rows of each key, new and stored together, and says what that changes in the tables.
// A key's row stands on one of two sides: 0 is the table itself, and 1 its deleted keys.
#pragma once

#include <string>
#include <vector>

#include "transform/incremental/edit_rows.h"
#include "transform/rules/row_query.h"

namespace cupel {

struct Ranking {
  const Unique& unique;
  const RowQuery& query;
  // Whether _load_id and _row tell every row apart. If not, the rows' values break ties.
  bool has_arrival = false;
};

// Whether it is a history in which a version that says nothing new is a duplicate. A change to such
// a key's rows can bring a hidden one out, unless it is a later load and arrival is the order.
bool HidesRepeats(const Unique& unique);
// What such a version says.
std::vector<std::string> VersionColumns(const Unique& unique, const RowQuery& query);

// The columns, besides the key, by which rows that have an arrival are ranked.
std::vector<std::string> DecidingColumns(const Ranking& ranking);

// One side's stored rows that share a key with a new row.
struct Rivals {
  std::string rows;  // A relation with PlaceColumns. Empty for none.
  // A condition on the row `r`: it has left the input, and is ranked only to learn if it is beaten.
  std::string leaving = "false";
};

class Standings {
 public:
  struct Counts {
    int64_t won = 0;        // New rows that stand.
    int64_t lost = 0;       // New rows that are duplicates.
    int64_t displaced = 0;  // Stored rows that stand no longer.
    int64_t redated = 0;    // Stored versions that end at another time.
    int64_t unbeaten = 0;   // Leaving rows that would still stand.
  };

  // `candidates` is a relation of new rows, with the columns of RowQuery::kept and the fate. One
  // that ties with a stored row in every way loses, unless that row is leaving.
  Standings(const Ranking& ranking, std::string candidates, const std::vector<Rivals>& sides,
            Engine& engine);

  const Counts& counts(size_t side) const { return counts_.at(side); }
  // A query for the keys of the unbeaten rows.
  std::string UnbeatenKeys() const;
  // What makes a side equal the standings. `scan` is the one that its rivals have their places in.
  // The queries in `leaving` give more places to empty. REQUIRES: no row is unbeaten.
  RowEdit EditOf(size_t side, const Scan& scan, std::vector<std::string> leaving = {}) const;
  // A query for the new rows that stand on a side, if any.
  std::string Winners(size_t side) const;

 private:
  std::string FieldSql(const std::vector<Rivals>& sides);
  std::string WideSql(const std::string& from) const;

  Ranking ranking_;
  Engine& engine_;
  std::string candidates_;
  std::string load_;  // With the next, the columns of `candidates_` that tell its rows apart.
  std::string place_;
  std::string standings_;  // The new rows, and the stored rows that change.
  std::vector<Counts> counts_;
};

}  // namespace cupel
