#include "engine/parquet/table_writer.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/ids.h"
#include "base/parallel.h"
#include "storage/location.h"

namespace cupel::parquet {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20;
constexpr Amount kGroup = {.rows = 240 << 10, .bytes = 64 * kMegabyte};
constexpr size_t kFewestRowsForThread = 60 << 10;
constexpr size_t kSweepBytes = 4 * kMegabyte;
constexpr size_t kColdBytesPerThread = 8 * kMegabyte;
constexpr size_t kMostOpenFiles = 128;
constexpr size_t kUploadBytes = 32 * kMegabyte;  // What an open remote file may hold.

// Half of the memory is for backlogs, and half for the row groups being encoded.
size_t BudgetOf(int64_t memory_bytes, int threads) {
  return std::min<size_t>(memory_bytes / 2, 2 * kGroup.bytes * std::max(threads, 4));
}

// A file ends between row groups, so a small target needs small groups.
Amount GroupOf(const WriteSpec& spec, size_t budget, int threads) {
  const size_t bytes =
      std::min({kGroup.bytes, budget / (threads + 1), static_cast<size_t>(spec.target_file_bytes)});
  return {kGroup.rows, std::max<size_t>(bytes, 1)};
}

}  // namespace

bool TableWriter::ValuesBefore::operator()(const std::vector<Value>& a,
                                           const std::vector<Value>& b) const {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), Compare) <
         0;
}

TableWriter::TableWriter(Context& context, FileSink& file_sink, WriteSpec spec,
                         int64_t memory_bytes)
    : context_(context),
      file_sink_(file_sink),
      spec_(std::move(spec)),
      layout_(spec_.schema),
      budget_(BudgetOf(memory_bytes, context.threads)),
      group_(GroupOf(spec_, budget_, context.threads)),
      least_group_{group_.rows / 8, (group_.bytes / 8) + 1},
      most_open_(IsLocal(spec_.folder) ? kMostOpenFiles
                                       : std::clamp<size_t>(memory_bytes / kUploadBytes, 2, 32)) {}

TableWriter::~TableWriter() {
  helpers_.clear();                                                         // Waits for them.
  if (context_.cancellation.requested() && !IsLocal(spec_.folder)) return;  // It would take long.
  try {
    for (const Partition& partition : partitions_) {
      for (const DataFile& file : partition.files) file_sink_.Remove(file.location);
    }
  } catch (const Error& error) {
    context_.log.Debug(error.what());  // No table names them, so upkeep will remove them.
  }
}

uint32_t TableWriter::PartitionOf(const std::vector<Value>& values) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = numbers_.try_emplace(values, partitions_.size());
  if (added) partitions_.emplace_back().values = values;
  return entry->second;
}

void TableWriter::Add(uint32_t number, int lane, Batch batch) {
  std::vector<Job> jobs;
  {
    const std::scoped_lock lock(mutex_);
    Partition& partition = partitions_[number];
    held_ += batch.bytes().size();
    lanes_[lane].touched = partition.touched = clock_ += batch.bytes().size();
    Backlog& backlog = partition.backlog;
    backlog.Add(lane, std::move(batch));
    if ((backlog.InLane(lane) + backlog.Spilled()).Reaches(group_) &&
        MakeRoomToOpen(partition, jobs)) {
      jobs.push_back(Start(partition, backlog.TakeLane(lane)));
    }
    if (clock_ >= next_sweep_) PlanCold(jobs);
    if (held_ > budget_) PlanRelief(jobs);
    if (jobs.empty()) return;
    if (!ordered() && HasIdleThread()) {
      helpers_.push_back(std::async(std::launch::async, [this, jobs = std::move(jobs)]() mutable {
        for (Job& job : jobs) Run(std::move(job));
      }));
      return;
    }
    lanes_[lane].writing = true;
  }
  for (Job& job : jobs) Run(std::move(job));
  const std::scoped_lock lock(mutex_);
  lanes_[lane] = {.touched = clock_};
}

bool TableWriter::HasIdleThread() {
  for (auto helper = helpers_.begin(); helper != helpers_.end();) {
    if (helper->wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      ++helper;
      continue;
    }
    std::future<void> done = std::move(*helper);
    helper = helpers_.erase(helper);
    done.get();
  }
  const auto busy = std::ranges::count_if(lanes_, [&](const auto& entry) {
    return entry.second.writing || clock_ - entry.second.touched < kSweepBytes * context_.threads;
  });
  return busy + std::ssize(helpers_) < context_.threads;
}

bool TableWriter::IsCold(const Partition& partition) const {
  return clock_ - partition.touched > kColdBytesPerThread * context_.threads;
}

bool TableWriter::MakeRoomToOpen(Partition& partition, std::vector<Job>& jobs) {
  if (open_.size() >= most_open_ && !open_.contains(&partition)) {
    Partition& oldest = **std::ranges::min_element(open_, {}, &Partition::touched);
    // A partition that would be back soon keeps its file.
    if (clock_ - oldest.touched < budget_ / 2) return false;
    open_.erase(&oldest);
    oldest.closing = true;
    jobs.push_back(Start(oldest, std::exchange(oldest.backlog, {})));
  }
  open_.insert(&partition);
  return true;
}

TableWriter::Job TableWriter::Start(Partition& partition, Backlog rows) {
  held_ -= rows.InMemory().bytes;
  ++partition.jobs;
  return {&partition, std::move(rows)};
}

void TableWriter::PlanCold(std::vector<Job>& jobs) {
  next_sweep_ = clock_ + std::max(kSweepBytes, partitions_.size() << 12);
  for (Partition& partition : partitions_) {
    if (IsCold(partition) && partition.backlog.InMemory().Reaches(least_group_) &&
        MakeRoomToOpen(partition, jobs)) {
      jobs.push_back(Start(partition, std::exchange(partition.backlog, {})));
    }
  }
}

void TableWriter::PlanRelief(std::vector<Job>& jobs) {
  const auto held = [](const Partition& partition) { return partition.backlog.InMemory().bytes; };
  Partition& largest = *std::ranges::max_element(partitions_, {}, held);
  if (largest.backlog.InMemory().Reaches(least_group_) && MakeRoomToOpen(largest, jobs)) {
    jobs.push_back(Start(largest, std::exchange(largest.backlog, {})));
    return;
  }
  for (Partition& partition : partitions_) {
    if (held(partition) == 0) continue;
    jobs.push_back(Start(partition, partition.backlog.TakeMemory()));
    jobs.back().spill = true;
  }
}

void TableWriter::Run(Job job) {
  Partition& partition = *job.partition;
  context_.cancellation.Check();
  if (job.spill) {
    job.rows.Spill(spill_);
  } else {
    std::exchange(job.rows, {}).Drain(spill_, group_, [&](std::span<const Batch> batches) {
      Write(partition, batches);
    });
  }
  {
    const std::scoped_lock lock(mutex_);
    partition.backlog.Append(std::move(job.rows));
    if (--partition.jobs > 0 || !std::exchange(partition.closing, false)) return;
  }
  const std::scoped_lock lock(partition.file_mutex);
  CloseFile(partition);
}

void TableWriter::Write(Partition& partition, std::span<const Batch> batches) {
  context_.cancellation.Check();
  std::unique_ptr<Encoder> encoder;
  if (const std::scoped_lock lock(mutex_); !idle_encoders_.empty()) {
    encoder = std::move(idle_encoders_.back());
    idle_encoders_.pop_back();
  }
  if (!encoder) encoder = std::make_unique<Encoder>(layout_);
  const RowGroup& group = encoder->Encode(batches);
  {
    const std::scoped_lock lock(partition.file_mutex);
    if (!partition.file) {
      const std::string path = PartitionPath(spec_.spec, spec_.schema, partition.values);
      const std::string name = (path.empty() ? "" : path + "/") + NewUuid() + ".parquet";
      partition.file.emplace(file_sink_, JoinLocation(spec_.folder, name), layout_);
    }
    partition.file->Add(group);
    if (!spec_.single_file && partition.file->bytes() >= spec_.target_file_bytes) {
      CloseFile(partition);
    }
  }
  const std::scoped_lock lock(mutex_);
  idle_encoders_.push_back(std::move(encoder));
}

void TableWriter::CloseFile(Partition& partition) const {
  if (!partition.file) return;
  DataFile& file = partition.files.emplace_back(partition.file->Close());
  file.spec_id = spec_.spec.id;
  file.partition = partition.values;
  partition.file.reset();
}

std::vector<DataFile> TableWriter::Finish() {
  for (std::future<void>& helper : std::exchange(helpers_, {})) helper.get();
  std::vector<Job> jobs;
  const auto waiting = [](const Partition& partition) {
    return (partition.backlog.InMemory() + partition.backlog.Spilled()).rows;
  };
  size_t all_waiting = 0;
  for (const Partition& partition : partitions_) all_waiting += waiting(partition);
  for (Partition& partition : partitions_) {
    partition.closing = true;
    // A row group is encoded by one thread, and read by one. So a partition that has the work of
    // several threads gets a group for each, unless it has full ones already.
    const size_t threads =
        std::min(waiting(partition) / kFewestRowsForThread,
                 ((waiting(partition) * context_.threads) + (all_waiting / 2)) / (all_waiting + 1));
    const bool divided = threads > 1 && !partition.file && partition.files.empty();
    Backlog rows = std::exchange(partition.backlog, {});
    if (ordered()) {
      jobs.push_back(Start(partition, std::move(rows)));
      continue;
    }
    for (Backlog& part :
         divided ? std::move(rows).Divide(threads) : std::move(rows).Split(group_)) {
      jobs.push_back(Start(partition, std::move(part)));
    }
  }
  ParallelFor(jobs.size(), context_.threads, [&](size_t i) { Run(std::move(jobs[i])); });
  std::vector<DataFile> files;
  for (const auto& [values, number] : numbers_) {
    std::ranges::move(std::exchange(partitions_[number].files, {}), std::back_inserter(files));
  }
  return files;
}

}  // namespace cupel::parquet
