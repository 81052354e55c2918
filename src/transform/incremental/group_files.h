// The files of a model's stored groups. They lie under its table's location, but are no part of the
// table: only the step that made or kept them names them.
#pragma once

#include <string>

#include "transform/incremental/group_states.h"
#include "transform/incremental/step_work.h"

namespace cupel {

// Those of one aggregate, with groups as in GroupStates. It keeps references to its arguments.
class GroupFiles {
 public:
  GroupFiles(StepWork& work, const GroupStates& states, size_t aggregate, KeptGroups& kept)
      : work_(work), states_(states), aggregate_(aggregate), kept_(kept) {}

  // A relation.
  std::string Read() const;
  void Write(const std::string& groups);
  // `changed` has `count` groups, some perhaps with no rows, which replace those with their keys.
  // Where they are few beside the rest, the rest is not written again.
  void Change(const std::string& changed, int64_t count);

 private:
  int64_t RowsIn(bool patch) const;
  std::string Part(bool patch) const;
  std::string Replaced(const std::string& groups, const std::string& changed) const;
  void Put(const std::string& groups, bool patch);

  StepWork& work_;
  const GroupStates& states_;
  size_t aggregate_;
  KeptGroups& kept_;
};

// Counts a group twice if a patch has it.
int64_t RowsOf(const KeptGroups& kept);
// Whether their files are there, with the bytes that were written.
bool AreIntact(const KeptGroups& kept, const Table& table, Storage& storage);

}  // namespace cupel
