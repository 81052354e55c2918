// The states of an aggregate's groups, as SQL: how they are gathered from rows, how rows are added
// to them and taken from them, and how the aggregate's own result follows from them.
//
// Counts and exact sums simply add. What cannot always be undone puts a group in doubt, to be
// gathered again: a least or greatest value that has gone, and a floating state whose rounding
// errors may have grown too large beside what is left of it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sql/group_split.h"
#include "table/schema.h"

namespace cupel {

// "Groups" are a relation with one row of keys and states for each finest group that has rows.
// Every function takes relations, and returns a query.
class GroupStates {
 public:
  static constexpr const char* kRows = "n";       // The state that counts a group's rows.
  static constexpr const char* kDoubt = "doubt";  // See Merged.

  // It keeps a reference to the aggregate.
  explicit GroupStates(const sql::SplitAggregate& aggregate);

  // A column of groups that holds the aggregate's key at that place.
  static std::string Key(size_t place);
  const std::vector<std::string>& keys() const { return keys_; }
  std::vector<std::string> Names() const;
  // Equal only for states that mean the same.
  std::string Layout() const;

  Schema Stored() const;
  std::string AsStored(const std::string& groups) const;
  std::string FromStored(const std::string& stored) const;

  // Of the rows of the model's inputs. If `only` is given, just the groups that it has the keys of.
  std::string Gathered(const std::string& only = {}) const;
  // Whether groups can be gathered in two stages, by the next three.
  bool divisible() const { return centres_.empty(); }
  // Select items over the aggregate's rows, which give the values that the states are of.
  std::vector<std::string> ValueItems() const;
  // An expression that gathers the states from those, as one struct.
  std::string PartialStates() const;
  // The groups, from a query with the aggregate's keys and such a struct, which `partial` names.
  std::string FromPartial(const std::string& rows, const std::string& partial) const;
  // As Gathered, of rows that are to be taken away.
  std::string GatheredToTake() const;
  // The groups that `gone` or `came` has, one of which may be empty text. A group may be left with
  // no rows, or with kDoubt TRUE, which makes its states worthless.
  std::string Merged(const std::string& groups, const std::string& gone,
                     const std::string& came) const;
  // Those of the groups in `merged` that there were before, as they were.
  std::string Before(const std::string& merged) const;

  // Whether a row of the aggregate may be made of several groups, or of none.
  bool pools() const;
  // The aggregate's rows, as GroupSplit::ResultOver takes them. It fails with kData where pooling
  // would cost a variance too many of its digits.
  std::string Finished(const std::string& groups) const;

 private:
  // A state's SQL for merging names its three parts as b_x (before), g_x (gone) and c_x (came), and
  // may name the merged states of earlier rounds.
  struct State {
    std::string name;
    std::string type;
    std::string gathered;
    std::string taken;  // In place of `gathered`, for rows that go.
    std::string merged;
    int round = 0;
    std::string pooled;     // Empty if no result needs it.
    bool nullable = false;  // Otherwise it is 0 for no values.
  };

  std::string ValueOf(const std::string& sql);
  std::string Add(State state);
  std::string Count(const std::string& value);
  std::string ExactSum(const std::string& value, const bound::Type& type);
  std::string FloatingSum(const std::string& value);
  std::string Spread(const std::string& value);
  std::string Extreme(const std::string& value, const bound::Type& type, bool least);
  std::string Finish(const sql::Measure& measure);
  std::vector<std::string> GivenKeys() const;
  std::string Gather(const std::string& only, bool to_take) const;
  std::string Pooled(const std::string& groups) const;
  std::vector<std::vector<int>> Sets() const;
  std::map<std::string, std::string> Types() const;

  const sql::SplitAggregate& aggregate_;
  std::vector<std::string> keys_;    // The aggregate's, then the sign of each that may be -0.0.
  std::vector<std::string> values_;  // SQL over the aggregate's rows.
  std::vector<State> states_;
  std::vector<std::string> doubts_;
  std::vector<std::string> centres_;  // What pooling needs to know beforehand of each pool.
  std::vector<std::string> results_;  // For each measure.
};

}  // namespace cupel
