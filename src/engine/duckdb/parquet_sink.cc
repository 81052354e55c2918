// A chunk's rows go to the writer as one batch for each partition. Where that would make tiny
// batches, the rows first gather in a pool, which is dealt out when it is full.
#include <algorithm>
#include <numeric>

#include "engine/duckdb/partitioner.h"
#include "engine/duckdb/sink.h"

namespace cupel::duck {
namespace {

using OwnedVector = Owned<duckdb_vector, duckdb_destroy_vector>;

constexpr size_t kSmallBatch = 64;  // Rows.
constexpr size_t kMostPoolRows = 256 << 10;
constexpr size_t kMostBytesInVector = 16;  // For one leaf of one row.

// Sorts rows by partition, and keeps their order within each.
class Dealer {
 public:
  template <typename Take>
  void Deal(Selection rows, std::span<const uint32_t> partitions, Take take) {
    const auto [least, most] = std::ranges::minmax(partitions);
    if (least == most) {
      take(least, rows);
      return;
    }
    if (ends_.size() <= most) ends_.resize(most + 1);
    met_.clear();
    for (const uint32_t partition : partitions) {
      if (ends_[partition]++ == 0) met_.push_back(partition);
    }
    uint32_t start = 0;
    for (const uint32_t partition : met_) start += std::exchange(ends_[partition], start);
    sorted_.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) sorted_[ends_[partitions[i]]++] = rows[i];
    start = 0;
    for (const uint32_t partition : met_) {
      const uint32_t end = std::exchange(ends_[partition], 0);
      take(partition, Selection(sorted_).subspan(start, end - start));
      start = end;
    }
  }

 private:
  std::vector<uint32_t> ends_;  // By partition; all 0 between calls.
  std::vector<uint32_t> met_;
  std::vector<uint32_t> sorted_;
};

// The bytes that rows from `first` to `end` hold outside their vector's own array.
size_t BytesOutside(duckdb_vector vector, const Type& type, idx_t first, idx_t end) {
  const bool text = type.id == TypeId::kString || type.id == TypeId::kBinary;
  if (!text && !type.nested()) return 0;
  size_t bytes = 0;
  if (type.id == TypeId::kStruct) {
    for (size_t i = 0; i < type.fields.size(); ++i) {
      bytes +=
          BytesOutside(duckdb_struct_vector_get_child(vector, i), type.fields[i].type, first, end);
    }
    return bytes;
  }
  const uint64_t* validity = duckdb_vector_get_validity(vector);
  const Type item = text                       ? Type()
                    : type.id == TypeId::kList ? type.fields[0].type
                                               : Type{.id = TypeId::kStruct, .fields = type.fields};
  for (idx_t row = first; row < end; ++row) {
    if (!IsValid(validity, row)) continue;
    if (text) {
      bytes += DataOf<duckdb_string_t>(vector)[row].value.inlined.length;
      continue;
    }
    const auto [offset, length] = DataOf<duckdb_list_entry>(vector)[row];
    bytes += (length * kMostBytesInVector) +
             BytesOutside(duckdb_list_vector_get_child(vector), item, offset, offset + length);
  }
  return bytes;
}

class ParquetSink final : public Sink {
 public:
  ParquetSink(parquet::TableWriter& writer, int lane, int64_t memory_bytes)
      : writer_(writer),
        lane_(lane),
        pool_bytes_(memory_bytes / 2),
        pool_capacity_(
            std::clamp<size_t>(pool_bytes_ / (kMostBytesInVector * writer.layout().leaves.size()),
                               2 * duckdb_vector_size(), kMostPoolRows)),
        shredder_(writer.spec().schema, writer.layout()),
        partitioner_(writer) {}

  void Take(const Columns& columns, Selection rows) override {
    const std::span<const uint32_t> partitions = partitioner_.Assign(columns, rows);
    stragglers_.clear();
    // Once a row waits in the pool, no later row may overtake it in an ordered file.
    const bool pool_all = writer_.ordered() && pool_.rows > 0;
    dealer_.Deal(rows, partitions, [&](uint32_t partition, Selection dealt) {
      if (!pool_all && (dealt.size() >= kSmallBatch || writer_.spec().spec.fields.empty())) {
        Send(columns, partition, dealt);
        return;
      }
      stragglers_.insert(stragglers_.end(), dealt.begin(), dealt.end());
      pool_partitions_.insert(pool_partitions_.end(), dealt.size(), partition);
    });
    if (!stragglers_.empty()) Pool(columns);
  }

  void Flush() override {
    if (pool_.rows == 0) return;
    std::vector<uint32_t> rows(pool_.rows);
    std::iota(rows.begin(), rows.end(), 0);
    dealer_.Deal(rows, pool_partitions_,
                 [&](uint32_t partition, Selection dealt) { Send(pool_, partition, dealt); });
    pool_ = {};
    pool_vectors_.clear();
    pool_partitions_.clear();
    pool_outside_ = 0;
  }

 private:
  void Send(const Columns& columns, uint32_t partition, Selection rows) {
    shredder_.Shred(columns, rows,
                    [&](parquet::Batch batch) { writer_.Add(partition, lane_, std::move(batch)); });
  }

  void Pool(const Columns& columns) {
    for (size_t i = pool_vectors_.size(); i < columns.vectors.size(); ++i) {
      const OwnedType type(duckdb_vector_get_column_type(columns.vectors[i]));
      pool_vectors_.emplace_back(duckdb_create_vector(type.get(), pool_capacity_));
      pool_.vectors.push_back(pool_vectors_.back().get());
    }
    CopyRows(columns, stragglers_, pool_, pool_.rows);
    const idx_t first = std::exchange(pool_.rows, pool_.rows + stragglers_.size());
    const std::vector<Field>& fields = writer_.spec().schema.fields;
    for (size_t i = 0; i < fields.size(); ++i) {
      pool_outside_ += BytesOutside(pool_.vectors[i], fields[i].type, first, pool_.rows);
    }
    if (pool_.rows + duckdb_vector_size() > pool_capacity_ || pool_outside_ > pool_bytes_) Flush();
  }

  parquet::TableWriter& writer_;
  const int lane_;
  const size_t pool_bytes_;  // For its arrays, and as much again for text and lists.
  const size_t pool_capacity_;
  Shredder shredder_;
  Partitioner partitioner_;
  Dealer dealer_;
  std::vector<uint32_t> stragglers_;
  std::vector<OwnedVector> pool_vectors_;
  Columns pool_;
  std::vector<uint32_t> pool_partitions_;
  size_t pool_outside_ = 0;
};

}  // namespace

std::unique_ptr<Sink> MakeParquetSink(parquet::TableWriter& writer, int lane,
                                      int64_t memory_bytes) {
  return std::make_unique<ParquetSink>(writer, lane, memory_bytes);
}

}  // namespace cupel::duck
