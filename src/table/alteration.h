// The changes to a table that rewrite no file.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "table/partition.h"
#include "table/schema.h"
#include "table/table.h"

namespace cupel {

// A column, then the members that lead down into it: a struct's by name, a list's "element", a
// map's "key" and "value". Names match whatever their case.
using ColumnPath = std::vector<std::string>;

struct AddColumn {
  ColumnPath parent;  // Empty for a column of the table.
  Field field;        // It may be required only while the table has no rows.
};
struct DropColumn {
  ColumnPath path;
};
struct RenameColumn {
  ColumnPath path;
  std::string name;
};
struct WidenColumn {
  ColumnPath path;
  Type type;  // See CanPromote.
};
struct CommentColumn {
  ColumnPath path;
  std::string doc;
};
struct RequireColumn {
  ColumnPath path;
  bool required = false;  // REQUIRES: if true, the column holds no NULL.
};
struct SetPartitioning {
  std::vector<PartitionTerm> terms;
};
struct SetSorting {
  std::vector<std::string> columns;
};
struct ChangeProperties {
  Properties set;
  std::vector<std::string> unset;
};
// A tag keeps its snapshot from expiring.
struct CreateTag {
  std::string name;
  SnapshotId snapshot = 0;
  bool replace = false;
};
struct DropTag {
  std::string name;
};

using Alteration =
    std::variant<AddColumn, DropColumn, RenameColumn, WidenColumn, CommentColumn, RequireColumn,
                 SetPartitioning, SetSorting, ChangeProperties, CreateTag, DropTag>;

}  // namespace cupel
