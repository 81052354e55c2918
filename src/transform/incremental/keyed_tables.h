// A table with `unique` and its deleted keys, as the two sides of Standings, while one step
// replaces rows in them. It is what the two ways of keyed_rows.h share.
#pragma once

#include <string>
#include <vector>

#include "base/quote.h"
#include "transform/incremental/load_rows.h"
#include "transform/keys/standings.h"

namespace cupel {

// A query for these columns of each relation that is not empty text.
std::string UnionOf(const std::vector<std::string>& columns, std::vector<std::string> relations);

struct KeyedTables {
  explicit KeyedTables(StepWork& step);

  struct Side {
    size_t target = 0;
    LoadRows loads;      // That go whole. `scan` begins with their mixed files.
    Scan scan;           // Where the rivals have their places.
    std::string rivals;  // Staged: the stored rows of the keys that changed. Empty for none.
    int64_t leaving = 0;
  };

  // A condition on a rival `r`.
  static std::string Leaving() { return "r." + QuoteName(Inner("leaving")); }

  // Each of these two gives a staged relation, or empty text for no rows.
  std::string Staged(const std::string& query) const;
  std::string KeysOf(const std::vector<std::string>& relations) const;
  // One relation of candidates from several, any of which may be empty text.
  std::string Candidates(const std::vector<std::string>& relations) const;
  Scan FilesWith(const Side& side, const std::string& keys) const;
  std::vector<Rivals> Staying() const;
  // Makes the edit. `counted` is what the ledger takes the side to have gained: every candidate.
  void Settle(size_t side, const RowEdit& edit, int64_t counted);

  StepWork& work;
  Engine& engine;
  const Model& model;
  const RowQuery& rules;
  const Ranking ranking;
  const std::vector<Field> key;
  std::vector<Field> candidate_columns;
  std::vector<Side> sides;
};

}  // namespace cupel
