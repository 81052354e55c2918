// Lets a model start from what a neighbour has built, in place of building it again. An environment
// takes production's tables, and production takes an environment's.
#pragma once

#include <list>
#include <optional>
#include <set>
#include <string>

#include "run/draft_tables.h"
#include "run/environments/neighbour.h"
#include "run/standing.h"

namespace cupel {

class Reuse {
 public:
  // In production, it takes from `promoted` alone, or with none from any environment.
  Reuse(Lakehouse& lakehouse, DraftTables& tables, std::string promoted);

  // REQUIRES: the run is an environment's.
  Neighbour& production() { return Neighbours().front(); }

  // Has `table` start from a neighbour's version, if that is nearer to what it must become than
  // its own `standing`. Returns the words for that, and otherwise empty text.
  std::string TakeOver(const DerivedTable& table, const Standing& standing);

  // The tables that an environment has just as production has them, so that no check is needed.
  std::set<TableName>& followed() { return followed_; }
  bool in_environment() const { return !lakehouse_.project().environment.empty(); }

 private:
  std::list<Neighbour>& Neighbours();
  bool CanCatchUp(const TableState& built, const TableState& now, const Neighbour& neighbour);
  bool Take(const DerivedTable& table, Neighbour& neighbour);

  Lakehouse& lakehouse_;
  DraftTables& tables_;
  std::string promoted_;
  std::optional<std::list<Neighbour>> neighbours_;
  std::set<TableName> taken_;
  std::set<TableName> followed_;
};

}  // namespace cupel
