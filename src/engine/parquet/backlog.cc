#include "engine/parquet/backlog.h"

#include <snappy.h>

#include <utility>

#include "base/error.h"

namespace cupel::parquet {
namespace {

constexpr size_t kRunBytes = size_t{4} << 20;

Amount AmountOf(const Batch& batch) { return {batch.rows(), batch.bytes().size()}; }

// A quarter more than a group is still one group: the rest would make a poor one.
bool FitsOneGroup(Amount amount, Amount size) {
  return !amount.Reaches({size.rows + (size.rows / 4), size.bytes + (size.bytes / 4)});
}

}  // namespace

void Backlog::Add(int lane, Batch batch) {
  Lane& target = lanes_[lane];
  target.amount += AmountOf(batch);
  target.batches.push_back(std::move(batch));
}

void Backlog::Append(Backlog later) {
  spilled_.insert(spilled_.end(), later.spilled_.begin(), later.spilled_.end());
  spilled_amount_ += later.spilled_amount_;
  for (auto& [number, lane] : later.lanes_) {
    for (Batch& batch : lane.batches) Add(number, std::move(batch));
  }
}

Amount Backlog::InMemory() const {
  Amount amount;
  for (const auto& [number, lane] : lanes_) amount += lane.amount;
  return amount;
}

Amount Backlog::InLane(int lane) const {
  const auto found = lanes_.find(lane);
  return found == lanes_.end() ? Amount{} : found->second.amount;
}

Backlog Backlog::TakeLane(int lane) {
  Backlog taken;
  taken.spilled_.swap(spilled_);
  std::swap(taken.spilled_amount_, spilled_amount_);
  taken.lanes_.insert(lanes_.extract(lane));
  return taken;
}

Backlog Backlog::TakeMemory() {
  Backlog taken;
  taken.lanes_.swap(lanes_);
  return taken;
}

std::vector<Backlog> Backlog::Split(Amount size) && {
  std::vector<Backlog> parts(1);
  parts[0] = TakeLane(-1);
  for (auto& [number, lane] : lanes_) {
    const Amount filled = parts.back().InMemory() + parts.back().Spilled();
    if (filled.rows > 0 && !FitsOneGroup(filled + lane.amount, size)) parts.emplace_back();
    parts.back().lanes_[number] = std::move(lane);
  }
  lanes_.clear();
  return parts;
}

std::vector<Backlog> Backlog::Divide(size_t count) && {
  const size_t share = ((InMemory() + Spilled()).rows + count - 1) / count;
  std::vector<Backlog> parts(1);
  parts[0] = TakeLane(-1);
  size_t filled = parts[0].Spilled().rows;
  for (auto& [number, lane] : std::exchange(lanes_, {})) {
    for (Batch& batch : lane.batches) {
      if (filled >= share) {
        parts.emplace_back();
        filled = 0;
      }
      filled += batch.rows();
      parts.back().Add(number, std::move(batch));
    }
  }
  return parts;
}

void Backlog::Spill(SpillFile& file) {
  Buffer raw;
  Buffer packed;
  Amount amount;
  const auto flush = [&] {
    size_t size = 0;
    char* out = packed.Room(snappy::MaxCompressedLength(raw.size()));
    snappy::RawCompress(raw.data(), raw.size(), out, &size);
    spilled_.push_back({file.Append({out, size}), amount});
    spilled_amount_ += std::exchange(amount, {});
    raw.Clear();
  };
  for (const auto& [number, lane] : std::exchange(lanes_, {})) {
    for (const Batch& batch : lane.batches) {
      raw.Append(batch.bytes());
      amount += AmountOf(batch);
      if (raw.size() >= kRunBytes) flush();
    }
  }
  if (raw.size() > 0) flush();
}

void Backlog::Drain(const SpillFile& file, Amount size,
                    const std::function<void(std::span<const Batch>)>& take) && {
  Amount left = spilled_amount_ + InMemory();  // From the start of `group`.
  std::vector<Batch> group;
  Amount amount;
  const auto add = [&](Batch batch) {
    if (amount.Reaches(size) && !FitsOneGroup(left, size)) {
      take(group);
      group.clear();
      left = {left.rows - amount.rows, left.bytes - amount.bytes};
      amount = {};
    }
    amount += AmountOf(batch);
    group.push_back(std::move(batch));
  };
  Buffer packed;
  Buffer raw;
  for (const Run& run : spilled_) {
    file.Read(run.extent, packed.Room(run.extent.size));
    if (!snappy::RawUncompress(packed.data(), run.extent.size, raw.Room(run.amount.bytes))) {
      throw Error(ErrorKind::kIo, "spilled rows came back damaged from the temporary folder");
    }
    for (std::string_view rest(raw.data(), run.amount.bytes); !rest.empty();) {
      Batch batch(rest);
      rest.remove_prefix(batch.bytes().size());
      add(std::move(batch));
    }
  }
  for (auto& [number, lane] : lanes_) {
    for (Batch& batch : lane.batches) add(std::move(batch));
  }
  if (!group.empty()) take(group);
}

}  // namespace cupel::parquet
