// The one writer of a stream's log. Safe across threads.
//
// Group commit: batches gather in an open frame while the frame before it is being synced. Whoever
// waits and finds the disk free seals that frame and writes it for all. A frame whose write fails
// is kept and written again whole, since a failed sync says nothing of what is on disk.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "eventlog/events.h"
#include "eventlog/keys.h"
#include "eventlog/log.h"

namespace cupel::stream {

struct LogLimits {
  int64_t backlog_bytes = 1'000'000'000;  // Logged, and not yet in bronze.
  int64_t segment_bytes = int64_t{8} << 20;
};

struct Receipt {
  Position first = 0;
  Position last = 0;
  bool repeated = false;  // Its key was known, and nothing was stored.
};
struct BacklogFull {};
using Appended = std::variant<Receipt, Violation, BacklogFull>;

struct LogStatus {
  Position last = 0;  // Durable.
  Position read = 0;  // By every bronze table.
  int64_t backlog_bytes = 0;
  int64_t bytes = 0;
};

class LogWriter {
 public:
  // Makes the log if it is new, and cuts off a torn tail. Throws kConflict when it has a writer.
  LogWriter(EventLog log, const Stream& stream, LogLimits limits, Context& context);

  const EventLog& log() const { return log_; }

  // Returns a receipt only once the batch is durable. `key` may be empty. Throws kConflict for a
  // key that came with another body. After kIo the batch may yet be stored; its key makes a repeat
  // safe.
  Appended Append(std::string_view body, const std::string& key);

  // Throws kProject when the fields differ and the log has held events.
  void Redefine(const Stream& stream);
  // Says how far bronze has read, from which the backlog is counted. Throws kData when that is past
  // the end, as new events would then be skipped.
  void SetRead(const Cursor& cursor);
  // Saves the keys, then removes the segments that hold nothing after `position`. One thread at a
  // time.
  void Trim(Position position);

  LogStatus Status() const;

 private:
  using Fields = std::shared_ptr<const std::vector<Stream::Field>>;

  void Recover();
  std::optional<KeyUse> FindKey(const std::string& key);
  void AwaitDurable(Position position, std::unique_lock<std::mutex>& lock);
  void WriteFrame(std::unique_lock<std::mutex>& lock);
  int64_t BacklogBytes() const;

  EventLog log_;
  LogLimits limits_;
  Context& context_;
  KeyStore saved_keys_;

  mutable std::mutex mutex_;
  std::condition_variable written_;
  Fields fields_;
  std::map<std::string, KeyUse> fresh_keys_;
  std::vector<Segment> segments_;  // Their durable sizes.
  Cursor read_;
  Position assigned_ = 0;
  Position sealed_ = 0;
  Position durable_ = 0;
  std::string open_frame_;
  std::string sealed_frame_;  // Being written; or left by a write that failed.
  bool writing_ = false;
  bool failing_ = false;
};

}  // namespace cupel::stream
