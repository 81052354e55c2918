// What a stream's log needs of a local disk beyond Storage: files that grow in place. An interface,
// so that faults can be injected. Implementations are safe across threads, and throw kIo.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "storage/descriptor.h"

namespace cupel::stream {

class LogFiles {
 public:
  virtual ~LogFiles() = default;

  // Makes the file if it is missing. Nothing is durable before Sync.
  virtual void WriteAt(const std::string& path, int64_t offset, std::string_view bytes) = 0;
  virtual void Truncate(const std::string& path, int64_t size) = 0;
  // A file's bytes, or the names in a folder.
  virtual void Sync(const std::string& path) = 0;
};

std::shared_ptr<LogFiles> LocalLogFiles();

// A lock across processes, held by whoever writes to a log's segments or removes one.
Descriptor HoldLog(const std::string& folder);

}  // namespace cupel::stream
