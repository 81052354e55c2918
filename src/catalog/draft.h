// Changes to any number of tables that nobody else sees until Warehouse::Publish. One thread at a
// time. A draft that is dropped unpublished removes the files that it was given.
#pragma once

#include <memory>

#include "table/table.h"

namespace cupel {

class Warehouse;

class Draft {
 public:
  Draft(Draft&&) noexcept;
  Draft& operator=(Draft&&) noexcept;
  ~Draft();

  // The table as this draft leaves it, or as it was when the draft first looked. Null if absent.
  TablePtr Find(const TableName& name);

  // Creates the table, or makes it fit `definition`. A column keeps its field id when its name is
  // the same, whatever the case, and its type is the same or a promotion; any other gets a new id.
  // Properties are replaced. Nothing changes when it fits already.
  TablePtr Define(const TableName& name, const TableDefinition& definition);
  // Adds one snapshot.
  TablePtr Apply(const TableName& name, const Change& change);
  // Brings back a snapshot's rows, schema and partitioning, as a new snapshot.
  TablePtr Restore(const TableName& name, SnapshotId snapshot);
  void Drop(const TableName& name);

  // A file written for this draft that no change names, such as a load's original.
  void Own(const std::string& location);

  bool empty() const;

 private:
  friend class Warehouse;
  struct State;
  explicit Draft(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace cupel
