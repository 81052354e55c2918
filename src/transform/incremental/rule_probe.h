// Compares two lists of rules, and gives a third with which one pass finds the rows that the two
// may judge otherwise. It has only the rules that differ, and the fixes whose values those see.
//
// A row on which each compared pair agrees, and no expression fails, has the same fate, values,
// flags and reasons under both lists.
#pragma once

#include <string>
#include <vector>

#include "project/project.h"

namespace cupel {

struct RuleProbe {
  // The names in `rules` of a rule as it was and as it is. An empty one matches no row.
  struct Pair {
    std::string before;
    std::string now;
    std::string counted_as;  // The name that `before` has in the stored ledger.
  };

  std::vector<Rule> rules;
  std::vector<Pair> compared;
  std::vector<std::string> mentioned;  // Every name in their SQL.
};

// Pure. `now` is the definition with the present rules.
RuleProbe ProbeOf(const std::vector<Rule>& before, const DerivedTable& now);

// Adds the words and quoted names of some SQL, whatever they stand for.
void AddNamesIn(const UserSql& sql, std::vector<std::string>& names);

}  // namespace cupel
