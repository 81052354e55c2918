// The batches of one partition that wait to be encoded: in memory, or spilled to disk.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "engine/parquet/batch.h"
#include "engine/spill_file.h"

namespace cupel::parquet {

struct Amount {
  size_t rows = 0;
  size_t bytes = 0;  // Before any compression.

  Amount operator+(Amount other) const { return {rows + other.rows, bytes + other.bytes}; }
  Amount& operator+=(Amount other) { return *this = *this + other; }
  bool Reaches(Amount limit) const { return rows >= limit.rows || bytes >= limit.bytes; }
};

// A lane is a thread that adds rows. Its rows keep their order, and stay next to each other.
class Backlog {
 public:
  void Add(int lane, Batch batch);
  // Moves in all that `later` holds.
  void Append(Backlog later);

  bool empty() const { return spilled_.empty() && lanes_.empty(); }
  Amount InMemory() const;
  Amount Spilled() const { return spilled_amount_; }
  Amount InLane(int lane) const;

  // These move rows out.
  Backlog TakeLane(int lane);  // With all that is spilled, which came before.
  Backlog TakeMemory();
  std::vector<Backlog> Split(Amount size) &&;
  // Into about so many parts of like size, each in the rows' order.
  std::vector<Backlog> Divide(size_t count) &&;

  void Spill(SpillFile& file);
  // Hands all rows to `take`, in groups of about `size`.
  void Drain(const SpillFile& file, Amount size,
             const std::function<void(std::span<const Batch>)>& take) &&;

 private:
  struct Lane {
    std::vector<Batch> batches;
    Amount amount;
  };
  struct Run {
    SpillFile::Extent extent;
    Amount amount;
  };

  std::vector<Run> spilled_;
  Amount spilled_amount_;
  std::map<int, Lane> lanes_;
};

}  // namespace cupel::parquet
