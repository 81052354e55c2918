// `renamed_from:` gives a table a new name and folder, with its rows, snapshots, side tables and
// loads. Its files are copied, and the old ones go once the new name is published. That is a run of
// its own, before the one that was asked for.
#pragma once

#include <string>
#include <vector>

#include "lakehouse/lakehouse.h"

namespace cupel {

struct Rename {
  TableName from;
  TableName to;

  std::string ToString() const { return from.ToString() + " to " + to.ToString(); }
};

// Those whose old table exists, and whose new one does not. Side tables are left out.
// An environment has none: it builds such a table as a new one.
std::vector<Rename> PendingRenames(Lakehouse& lakehouse);

// REQUIRES: the caller holds the pipeline's lock.
void RenameTables(const std::vector<Rename>& renames, Lakehouse& lakehouse);

}  // namespace cupel
