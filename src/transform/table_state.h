// What a derived table was built from. Each step records it, and the next run compares it with how
// things then stand to learn what is left to do.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "transform/workbench.h"

namespace cupel {

struct InputState {
  SnapshotId content = 0;
  std::map<std::string, std::string> types;  // By column name, in lower case.
  std::set<LoadId> superseded;

  bool operator==(const InputState&) const = default;
};

struct TableState {
  std::string definition;  // A hash of all that decides its rows and files.
  std::string described;   // A hash of the rest: its words, its checks, what it ignores.
  std::map<TableName, InputState> inputs;

  bool operator==(const TableState&) const = default;
};

std::string DefinitionHash(const DerivedTable& table);
std::string DescriptionHash(const DerivedTable& table);
// REQUIRES: every input exists.
TableState StateNow(const DerivedTable& table, const std::vector<TableName>& inputs,
                    Workbench& bench);
std::string StateText(const TableState& state);
// Empty for a table that has not been built.
std::optional<TableState> StateOf(const RunStep* step);

// The inputs whose rows or columns are not what they were.
std::vector<TableName> ChangedInputs(const TableState& before, const TableState& now);

// The files that an input has gained and lost.
struct InputChange {
  Scan added;
  Scan removed;
};
// Empty when the files alone cannot tell: the old snapshot has expired, or delete files differ.
std::optional<InputChange> ChangeSince(const TableName& input, SnapshotId content,
                                       Workbench& bench);

}  // namespace cupel
