// A stream's log, as any process may read it while the server appends. It is a local folder:
//
//   stream.json    the log's id, and the fields that its events have
//   NNN….log       segments of frames (frame.h), each named for its first position
//   keys.db        the idempotency keys (keys.h)
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "eventlog/frame.h"
#include "eventlog/log_files.h"
#include "project/project.h"
#include "storage/storage.h"

namespace cupel::stream {

// <warehouse>/_streams/<name>. An object store cannot append, so beside such a warehouse it is
// <project>/.cupel/streams/<name>.
std::string LogFolder(const Project& project, const std::string& stream);

// How far a reader has come.
struct Cursor {
  Position position = 0;  // Of the last event read.
  // Where the next frame starts, which saves a search. 0 when that is unknown.
  Position segment = 0;
  int64_t offset = 0;
};

struct Segment {
  Position first = 0;
  int64_t size = 0;
};

struct Manifest {
  std::string id;  // Tells this log from another of the same stream, whose positions are its own.
  std::vector<Stream::Field> fields;
};

class EventLog {
 public:
  EventLog(std::string folder, std::shared_ptr<Storage> storage,
           std::shared_ptr<LogFiles> files = LocalLogFiles());

  const std::string& folder() const { return folder_; }
  Storage& storage() const { return *storage_; }
  LogFiles& files() const { return *files_; }
  std::string SegmentPath(Position first) const;

  std::optional<Manifest> ReadManifest() const;
  void WriteManifest(const Manifest& manifest) const;
  // The manifest, if there is one with the stream's fields. Throws kProject when it has other
  // fields and the log has held events.
  std::optional<Manifest> ManifestFor(const Stream& stream) const;

  std::vector<Segment> Segments() const;  // Ascending.
  // The position before the first event that is still held.
  Position Trimmed() const;

  // Visits the batches after `from`, up to the end or a torn tail, and makes sure that they are
  // durable, as their writer may not yet have. Throws kData when the log is damaged, or does not
  // reach `from` at either end.
  Cursor Read(const Cursor& from, const std::function<void(const Batch&)>& visit) const;

 private:
  void ReadSegment(Position first, bool last, Cursor& cursor,
                   const std::function<void(const Batch&)>& visit) const;
  [[noreturn]] void Damaged(const std::string& problem) const;

  std::string folder_;
  std::shared_ptr<Storage> storage_;
  std::shared_ptr<LogFiles> files_;
};

}  // namespace cupel::stream
