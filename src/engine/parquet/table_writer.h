// Turns batches into a table's files, in bounded memory, on the threads that bring the batches.
//
// A partition's batches wait until they fill a row group, or until rows stop coming for it. When
// memory runs short the largest backlog is written early; if all are small, as with thousands of
// partitions in random order, they are spilled, so that each partition still gets one file.
// When fewer threads bring batches than the context allows, helpers do the writing for them.
// Safe across threads.
#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "base/context.h"
#include "engine/engine.h"
#include "engine/parquet/backlog.h"
#include "engine/parquet/file_writer.h"

namespace cupel::parquet {

// Dropped before Finish, it removes the files that it has written.
class TableWriter {
 public:
  TableWriter(Context& context, FileSink& file_sink, WriteSpec spec, int64_t memory_bytes);
  ~TableWriter();

  const WriteSpec& spec() const { return spec_; }
  const Layout& layout() const { return layout_; }
  // Whether rows must keep their order. They then come through one lane.
  bool ordered() const { return spec_.single_file || !spec_.sort_by.empty(); }

  // Partitions are numbered from 0 as they are met.
  uint32_t PartitionOf(const std::vector<Value>& values);
  // `lane` is any number from 0 that no other thread uses.
  void Add(uint32_t partition, int lane, Batch batch);
  // The files, by partition. REQUIRES: nothing is being added.
  std::vector<DataFile> Finish();

 private:
  struct Partition {
    std::vector<Value> values;
    Backlog backlog;
    uint64_t touched = 0;  // The clock at its last batch.
    int jobs = 0;
    bool closing = false;   // Its last job closes its file.
    std::mutex file_mutex;  // Guards what follows.
    std::optional<FileWriter> file;
    std::vector<DataFile> files;
  };
  // Work that is decided under the lock, and done outside it.
  struct Job {
    Partition* partition;
    Backlog rows;
    bool spill = false;
  };
  struct Lane {
    uint64_t touched = 0;
    bool writing = false;
  };
  struct ValuesBefore {
    bool operator()(const std::vector<Value>& a, const std::vector<Value>& b) const;
  };

  // REQUIRES, of these six: the lock is held.
  bool IsCold(const Partition& partition) const;
  bool MakeRoomToOpen(Partition& partition, std::vector<Job>& jobs);
  Job Start(Partition& partition, Backlog rows);
  void PlanCold(std::vector<Job>& jobs);
  void PlanRelief(std::vector<Job>& jobs);
  bool HasIdleThread();

  void Run(Job job);
  void Write(Partition& partition, std::span<const Batch> batches);
  void CloseFile(Partition& partition) const;

  Context& context_;
  FileSink& file_sink_;
  const WriteSpec spec_;
  const Layout layout_;
  const size_t budget_;  // Of the backlogs in memory.
  const Amount group_;
  const Amount least_group_;  // Fewer rows than this are not written until the end.
  const size_t most_open_;
  SpillFile spill_;

  std::mutex mutex_;  // Guards what follows.
  std::deque<Partition> partitions_;
  std::map<std::vector<Value>, uint32_t, ValuesBefore> numbers_;
  std::set<Partition*> open_;
  std::vector<std::unique_ptr<Encoder>> idle_encoders_;
  uint64_t clock_ = 0;  // Bytes added so far.
  uint64_t next_sweep_ = 0;
  size_t held_ = 0;
  std::map<int, Lane> lanes_;
  std::list<std::future<void>> helpers_;
};

}  // namespace cupel::parquet
