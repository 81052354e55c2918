// Finds the partition of each row. Rows that agree share the work: a transform and the writer's
// look-up run once for each distinct combination. One thread at a time.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "engine/duckdb/shredder.h"
#include "engine/parquet/table_writer.h"

namespace cupel::duck {

class Partitioner {
 public:
  explicit Partitioner(parquet::TableWriter& writer);

  // The writer's number for each of `rows`. Good until the next call.
  std::span<const uint32_t> Assign(const Columns& columns, Selection rows);

 private:
  struct ValueBefore {
    bool operator()(const Value& a, const Value& b) const { return Compare(a, b) < 0; }
  };
  struct Source {
    std::vector<size_t> path;  // The column, then the members of structs.
    Type type;
    Transform transform;
    std::map<Value, int64_t, ValueBefore> codes;
  };
  // The partition values of the first few fields. The root has none, and a leaf all.
  struct Node {
    std::vector<Value> values;
    std::unordered_map<int64_t, uint32_t> children;  // By the next field's code.
    uint32_t null_child = 0;
    uint32_t partition = 0;
  };

  // Moves each row a level down. Rows with equal codes have equal partition values.
  template <typename Code>
  void Descend(const Source& source, duckdb_vector vector, Selection rows, Code code_of);
  uint32_t NewChild(uint32_t parent, const Source& source, const Value& value);

  parquet::TableWriter& writer_;
  std::vector<Source> sources_;
  std::deque<Node> nodes_;
  std::vector<uint32_t> assigned_;  // Each row's node, and in the end its partition.
};

}  // namespace cupel::duck
