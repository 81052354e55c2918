// Changes to any number of tables that nobody else sees until Warehouse::Publish. One thread at a
// time. A draft that is dropped unpublished removes the new files that it was given.
//
// While a draft lives, upkeep removes no file that it has written or could read. So begin one
// before looking at a table that is to be changed.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "table/alteration.h"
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
  // Throws kUsage, with the reason, for what the table does not allow.
  TablePtr Alter(const TableName& name, const Alteration& alteration);
  // Adds one snapshot. An added file that has a sequence number is not new, and is never removed.
  TablePtr Apply(const TableName& name, const Change& change);
  // Brings back a snapshot's rows, schema and partitioning, as a new snapshot.
  TablePtr Restore(const TableName& name, SnapshotId snapshot);
  // Its files go once the draft is published. A Define that follows in the same draft replaces the
  // table instead: it starts empty, and its history stays.
  void Drop(const TableName& name);
  // Any other change, made to a copy of the table's metadata. For an absent table that is new
  // metadata without a schema, and the edit creates it.
  TablePtr Edit(const TableName& name, const std::function<void(iceberg::TableMetadata&)>& edit);

  // In an environment: makes the table a copy of production's `version`, with all its snapshots.
  TablePtr Follow(const Table& version);
  // Gives the table the rows and layout of an environment's version of it, as a new snapshot over
  // the same files. False, with nothing changed, if their field ids clash.
  bool Graft(const Table& version);
  // In an environment: takes over the changes and files of a draft of production.
  void Absorb(Draft other);

  // A file written for this draft that no change names, such as a load's original.
  void Own(const std::string& location);
  // Removes now those of these files that were written for this draft.
  void Discard(const std::set<std::string>& locations);

  bool empty() const;

 private:
  friend class Warehouse;
  struct State;
  explicit Draft(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace cupel
