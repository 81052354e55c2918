// New files on their way to a remote store. Each is written to the temporary folder and sent from
// there in the background, and whoever needs it next reads that copy. Past a limit on the bytes
// held, files go straight to the store. Safe across threads.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/scratch_folder.h"
#include "storage/storage.h"

namespace cupel {

// Dropped without Wait, it sends no more files than it has begun to.
class Spool final : public FileSink {
 public:
  // It holds no more than `most_bytes`, nor than a quarter of the folder's free space.
  Spool(Storage& store, int64_t most_bytes);
  ~Spool() override;

  std::unique_ptr<Output> Create(const std::string& location) override;
  // Its local copy stays, and counts against the limit, until the spool ends.
  void Remove(const std::string& location) override;
  // These two take a file of the temporary folder, which the caller may remove but not change.
  void Send(const std::string& path, const std::string& location);
  // For one that the store has already. False when there is no room for it.
  bool Keep(const std::string& path, const std::string& location);

  std::optional<std::string> LocalCopy(const std::string& location);
  // Until the store has every file that was closed or sent. Throws the first failure to send one.
  void Wait();

 private:
  class SpooledOutput;

  std::string NewPath() const;
  bool Reserve(int64_t bytes);
  void Release(int64_t bytes);
  void Hold(const std::string& path, const std::string& location);
  void Enqueue(const std::string& location);
  void Work();

  Storage& store_;
  const ScratchFolder folder_;

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable changed_;
  int64_t room_;
  std::map<std::string, std::string> copies_;  // A path, by location.
  std::deque<std::string> queue_;
  std::set<std::string> sending_;
  std::exception_ptr failure_;
  bool ended_ = false;
  std::vector<std::jthread> senders_;  // Last, so that they end before what they use.
};

}  // namespace cupel
