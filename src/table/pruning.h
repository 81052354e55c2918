// Whether files can hold a row that matches a predicate, judged without opening them. The answer is
// false only when it is certain.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "table/data_file.h"
#include "table/partition.h"
#include "table/predicate.h"
#include "table/schema.h"

namespace cupel {

// The values that a field may have in some set of rows.
struct ValueRange {
  bool nulls = true;
  bool nans = true;
  bool others = true;
  Value lower;  // Of the others. NULL: unknown.
  Value upper;
};

// A predicate, carried through the transforms of one partition spec.
class FileFilter {
 public:
  FileFilter(const Predicate& predicate, const Schema& schema, const PartitionSpec& spec);

  // By partition and bounds. REQUIRES: the file is of this spec.
  bool MightMatch(const DataFile& file) const;
  // For a group of files, given the range of each of their partition fields.
  bool MightMatch(const std::vector<ValueRange>& partition) const;

 private:
  struct Node {
    Predicate test;  // Without children.
    bool floating = false;
    bool ordered = true;
    // What follows from the test for partition fields, by their place in the spec.
    std::vector<std::pair<size_t, Predicate>> projections;
    std::vector<Node> children;
  };

  static Node Compile(const Predicate& predicate, const Schema& schema, const PartitionSpec& spec);
  static bool Evaluate(const Node& node, const std::function<bool(const Node&)>& leaf);

  Node root_;
};

// By bounds alone.
bool MightMatch(const Predicate& predicate, const Schema& schema, const DataFile& file);

}  // namespace cupel
