// Bytes at a location. Every file that Cupel reads or writes in a warehouse goes through here, so
// that faults can be injected.
//
// A location is an absolute local path or a URL (file://, s3://, s3a://, http://, https://).
// Implementations are safe across threads. They throw kNotFound for a missing file and kIo for the
// rest. Folders come into being as they are needed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace cupel {

struct Context;

struct FileInfo {
  std::string location;
  int64_t size = 0;
  Micros modified = 0;
  // Changes whenever the content may have: an ETag, or size, inode and times. Empty when unknown.
  std::string version;
};

// A new file being written. Dropped without Close, it leaves nothing behind.
class Output {
 public:
  virtual ~Output() = default;
  virtual void Append(std::string_view bytes) = 0;
  virtual void Close() = 0;
};

// A file being read from start to end. A transfer that is cut off throws; it never just ends.
class Input {
 public:
  virtual ~Input() = default;
  // Returns 0 at the end.
  virtual size_t Read(char* buffer, size_t size) = 0;
};

// All that a writer of new files needs.
class FileSink {
 public:
  virtual ~FileSink() = default;
  virtual std::unique_ptr<Output> Create(const std::string& location) = 0;
  // A missing file is no error.
  virtual void Remove(const std::string& location) = 0;
};

class Storage : public FileSink {
 public:
  virtual std::string Read(const std::string& location) = 0;
  virtual std::string ReadRange(const std::string& location, int64_t offset, int64_t size) = 0;
  virtual std::unique_ptr<Input> Open(const std::string& location) = 0;
  virtual std::optional<FileInfo> Stat(const std::string& location) = 0;
  // Whether the file is there with just these bytes. Where it can, it tells without reading them.
  virtual bool Holds(const std::string& location, std::string_view bytes);
  // The files under a folder, sorted by location; none when there is no such folder.
  virtual std::vector<FileInfo> List(const std::string& folder, bool recursive) = 0;
  // Those directly in the folder whose names sort after `name`, at little cost for the others.
  virtual std::vector<FileInfo> ListAfter(const std::string& folder, const std::string& name);

  // Create and these three are for names that nobody reads yet. The file is durable after the next
  // Sync.
  virtual void Write(const std::string& location, std::string_view bytes) = 0;
  // A reflink or a server-side copy where there is one; never a hard link.
  virtual void Copy(const std::string& from, const std::string& to) = 0;
  virtual void Move(const std::string& from, const std::string& to);
  virtual void Sync() = 0;

  // These two are atomic, and durable on return. WriteNew returns false when the file exists.
  virtual bool WriteNew(const std::string& location, std::string_view bytes) = 0;
  virtual void Replace(const std::string& location, std::string_view bytes) = 0;
};

// Storage for every kind of location. It connects to a service on first use.
std::shared_ptr<Storage> OpenStorage(Context& context);

}  // namespace cupel
