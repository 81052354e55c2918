// Finds the rows of a model's input that have some keys, reading as little of it as it can: the
// files that their ranges allow, and at first only the columns that the keys are made of.
#pragma once

#include <map>
#include <string>

#include "transform/incremental/step_work.h"

namespace cupel {

// The inputs of a `from:` table as they stand, but with no rows in the one that it is from.
Relations LookupsOf(StepWork& work);

// The rows of an input as a model is given them, from a relation of them as they are stored.
std::string AsGiven(const TableInput& input, const std::string& stored);

// The older rows are those outside the files just inserted, of a `from:` input that is bronze.
enum class Searched { kAllRows, kOlderRows };

struct ChangedReference {
  Reference reference;
  std::string keys;  // A relation of the column that is referred to.
};

// For a `from:` table. `keys` has, by the place of a lookup, a relation of its table's columns.
// Gives a staged relation of the input's rows that now look one of those up, or refer to one, as
// they are stored; empty text if there are none.
std::string RowsLookingUp(StepWork& work, const std::map<size_t, std::string>& keys,
                          const std::vector<ChangedReference>& references, Searched searched);

// A staged relation of the rows that have one of the table's own keys and pass its rules, as in
// JudgedRows::candidates; empty text if there are none.
std::string CandidatesWithKeys(StepWork& work, const std::string& keys, Searched searched);

}  // namespace cupel
