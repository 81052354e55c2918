// What a Draft holds, which Warehouse::Publish takes apart.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "catalog/database.h"
#include "catalog/draft.h"

namespace cupel {

struct Draft::State {
  struct Entry {
    TableName name;
    TablePtr base;     // As the draft first saw it. Null: absent.
    TablePtr current;  // Null: absent or dropped.
    TablePtr dropped;  // What a Define would replace.

    bool changed() const { return current != base; }
  };

  State(Warehouse& owner, std::unique_ptr<Lock> held) : warehouse(owner), lock(std::move(held)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { RemoveFrom(0); }

  Entry& Look(const TableName& name);
  // Throws kNotFound for an absent table.
  Entry& Existing(const TableName& name);
  // Makes `metadata` the entry's next version.
  TablePtr Advance(Entry& entry, iceberg::TableMetadata metadata, const Table* followed = nullptr);
  void AddSnapshot(const Entry& entry, const Change& change, iceberg::TableMetadata& metadata);
  // Removes `files` from that place on. What cannot be removed is left to upkeep.
  void RemoveFrom(size_t place) noexcept;

  Warehouse& warehouse;
  std::unique_ptr<Lock> lock;          // What WaitForDrafts waits for.
  std::map<TableName, Entry> entries;  // By name in lower case.
  std::vector<std::string> files;      // New, and removed unless the draft is published.
};

}  // namespace cupel
