// What a model's table was built from. Each step records it, and the next run compares it with how
// things then stand to learn what is left to do.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "project/project.h"
#include "transform/inputs.h"
#include "transform/kept_groups.h"

namespace cupel {

struct InputState {
  SnapshotId content = 0;
  std::map<std::string, std::string> types;  // By column name, in lower case.
  std::set<LoadId> superseded;
  std::set<std::string> set_aside;

  bool operator==(const InputState&) const = default;
};

// What a model reads that is not a table.
struct OutsideState {
  std::map<std::string, std::string> files;  // By path or glob, a hash of its files' versions.
  std::string untracked;                     // What else it reads, whose changes cannot be seen.

  bool operator==(const OutsideState&) const = default;
  bool empty() const { return files.empty() && untracked.empty(); }
};

// What a table that follows snapshots knows of one load of them.
struct LoadMoment {
  std::string last;    // The latest moment among its rows, as text.
  bool keeps = false;  // Some row of it passes the rules.
};
using LoadMoments = std::map<LoadId, LoadMoment>;

// Rises when a fault is mended that may have left stored rows wrong: see upgrade.h.
inline constexpr int kRevision = 1;

struct TableState {
  std::string definition;  // A hash of all that decides its rows and files.
  std::string meaning;     // The same, whatever its SQL's formatting. Earlier releases have none.
  std::string described;   // A hash of the rest: its words, its checks, what it ignores.
  // Of a table with a ledger: its rules, and a hash like `definition` of all but them. A state that
  // an earlier release recorded has neither.
  std::vector<Rule> rules;
  std::string apart_from_rules;
  std::map<TableName, InputState> inputs;
  OutsideState outside;
  Properties column_notes;   // The properties that go with its columns, for a rollback to restore.
  int64_t held_deletes = 0;  // Rows in its quarantine that would have deleted their key.
  KeptGroups groups;
  LoadMoments moments;
  int revision = kRevision;  // Of the program that built it.
};

// Those of a table's properties that say how its columns are read.
Properties ColumnNotes(Properties properties);

// All that decides its rows and files.
std::string DefinitionText(const DerivedTable& table);
std::string DefinitionHash(const DerivedTable& table);
std::string MeaningHash(DerivedTable table);
std::string DescriptionHash(const DerivedTable& table);

TableState StateOf(const DerivedTable& table, const Inputs& inputs, OutsideState outside);
std::string StateText(const TableState& state);
// Empty for a table that has not been built.
std::optional<TableState> StateOf(const RunStep* step);

// The inputs whose rows or columns are not what they were.
std::vector<TableName> ChangedInputs(const TableState& before, const TableState& now);

}  // namespace cupel
