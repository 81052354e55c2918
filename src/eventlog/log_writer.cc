#include "eventlog/log_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "storage/location.h"

namespace cupel::stream {

LogWriter::LogWriter(EventLog log, const Stream& stream, LogLimits limits, Context& context)
    : log_(std::move(log)),
      limits_(limits),
      context_(context),
      saved_keys_(log_.folder(), context) {
  Recover();
  Redefine(stream);
}

void LogWriter::Recover() {
  // The folders that hold the log must outlast a power cut too.
  log_.files().Sync(ParentOf(log_.folder()));
  log_.files().Sync(ParentOf(ParentOf(log_.folder())));
  const Position from = std::max(saved_keys_.SavedThrough(), log_.Trimmed());
  const Cursor end = log_.Read({.position = from}, [&](const Batch& batch) {
    if (batch.key.empty()) return;
    fresh_keys_[std::string(batch.key)] = {batch.digest, batch.first, batch.last()};
  });
  assigned_ = sealed_ = durable_ = end.position;
  segments_ = log_.Segments();
  if (segments_.empty() || segments_.back().size == end.offset) return;
  const std::string path = log_.SegmentPath(segments_.back().first);
  context_.log.Warn(fmt::format("{} ends in {} of a write that was cut short, now removed", path,
                                FormatSize(segments_.back().size - end.offset)));
  log_.files().Truncate(path, end.offset);
  log_.files().Sync(path);
  segments_.back().size = end.offset;
}

void LogWriter::Redefine(const Stream& stream) {
  std::unique_lock lock(mutex_);
  if (assigned_ > 0) AwaitDurable(1, lock);  // So that the disk shows whether there are events.
  const bool known = log_.ManifestFor(stream).has_value();
  if (!known) log_.WriteManifest({.id = NewUuid(), .fields = stream.fields});
  if (!known || !fields_) fields_ = std::make_shared<std::vector<Stream::Field>>(stream.fields);
}

Appended LogWriter::Append(std::string_view body, const std::string& key) {
  std::unique_lock lock(mutex_);
  Fields fields;
  std::variant<Events, Violation> encoded;
  int64_t digest = 0;
  if (failing_) AwaitDurable(assigned_, lock);
  while (fields != fields_) {
    fields = fields_;
    lock.unlock();
    digest = Digest(body);
    encoded = EncodeEvents(*fields, body);
    lock.lock();
  }

  if (const std::optional<KeyUse> use = FindKey(key)) {
    if (use->digest != digest) {
      throw Error(ErrorKind::kConflict,
                  fmt::format(R"(the Idempotency-Key "{}" was used with another body)", key),
                  "a new batch needs a new key, and a repeat the very same bytes");
    }
    AwaitDurable(use->last, lock);
    return Receipt{.first = use->first, .last = use->last, .repeated = true};
  }
  if (auto* violation = std::get_if<Violation>(&encoded)) return std::move(*violation);
  if (BacklogBytes() >= limits_.backlog_bytes) return BacklogFull{};

  const Events& events = std::get<Events>(encoded);
  const Batch batch{assigned_ + 1, events.count, digest, key, events.bytes};
  AddToFrame(open_frame_, batch);
  assigned_ = batch.last();
  if (!key.empty()) fresh_keys_[key] = {digest, batch.first, batch.last()};
  AwaitDurable(batch.last(), lock);
  return Receipt{.first = batch.first, .last = batch.last()};
}

std::optional<KeyUse> LogWriter::FindKey(const std::string& key) {
  if (key.empty()) return std::nullopt;
  const auto fresh = fresh_keys_.find(key);
  return fresh != fresh_keys_.end() ? fresh->second : saved_keys_.Find(key);
}

void LogWriter::AwaitDurable(Position position, std::unique_lock<std::mutex>& lock) {
  while (durable_ < position) {
    if (writing_) {
      written_.wait(lock);
    } else {
      WriteFrame(lock);
    }
  }
}

void LogWriter::WriteFrame(std::unique_lock<std::mutex>& lock) {
  if (sealed_frame_.empty()) {
    sealed_frame_ = std::exchange(open_frame_, {});
    sealed_ = assigned_;
  }
  if (segments_.empty() || segments_.back().size >= limits_.segment_bytes) {
    segments_.push_back({.first = durable_ + 1});
  }
  const Segment segment = segments_.back();
  const std::string path = log_.SegmentPath(segment.first);
  std::exception_ptr failure;
  writing_ = true;
  lock.unlock();
  try {
    SealFrame(sealed_frame_);
    const Descriptor held = HoldLog(log_.folder());
    log_.files().WriteAt(path, segment.size, sealed_frame_);
    log_.files().Sync(path);
    if (segment.size == 0) log_.files().Sync(log_.folder());
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  writing_ = false;
  failing_ = failure != nullptr;
  written_.notify_all();
  if (failure) std::rethrow_exception(failure);
  segments_.back().size += static_cast<int64_t>(std::exchange(sealed_frame_, {}).size());
  durable_ = sealed_;
}

int64_t LogWriter::BacklogBytes() const {
  if (read_.position >= durable_) return 0;
  int64_t bytes = 0;
  for (auto segment = segments_.rbegin(); segment != segments_.rend(); ++segment) {
    bytes += segment->size - (segment->first == read_.segment ? read_.offset : 0);
    if (segment->first <= read_.position + 1) break;
  }
  return bytes;
}

void LogWriter::SetRead(const Cursor& cursor) {
  const std::scoped_lock lock(mutex_);
  if (cursor.position > assigned_) {
    throw Error(ErrorKind::kData,
                fmt::format("the stream log {} ends at position {}, and bronze has read it to {}",
                            log_.folder(), assigned_, cursor.position),
                "it is older than the warehouse: move the folder away to begin a new log");
  }
  read_ = cursor;
}

void LogWriter::Trim(Position position) {
  std::unique_lock lock(mutex_);
  const Position through = durable_;
  std::map<std::string, KeyUse> keys = fresh_keys_;
  std::erase_if(keys, [&](const auto& entry) { return entry.second.last > through; });
  lock.unlock();
  if (through > saved_keys_.SavedThrough()) saved_keys_.Save(keys, through, Now());
  lock.lock();
  std::erase_if(fresh_keys_, [&](const auto& entry) { return entry.second.last <= through; });

  // The next segment's name carries the position, so it must be on disk before this one goes.
  while (segments_.size() > 1 && segments_[1].size > 0 &&
         segments_[1].first - 1 <= std::min(position, through)) {
    const std::string path = log_.SegmentPath(segments_.front().first);
    lock.unlock();
    {
      const Descriptor held = HoldLog(log_.folder());
      log_.storage().Remove(path);
    }
    log_.files().Sync(log_.folder());
    lock.lock();
    segments_.erase(segments_.begin());
  }
}

LogStatus LogWriter::Status() const {
  const std::scoped_lock lock(mutex_);
  LogStatus status{.last = durable_, .read = read_.position, .backlog_bytes = BacklogBytes()};
  for (const Segment& segment : segments_) status.bytes += segment.size;
  return status;
}

}  // namespace cupel::stream
