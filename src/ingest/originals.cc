#include "ingest/originals.h"

#include <fmt/format.h>

#include <array>
#include <future>
#include <memory>

#include "base/hash.h"
#include "base/ids.h"
#include "base/text.h"
#include "catalog/cut_loads.h"
#include "storage/location.h"

namespace cupel::bronze {
namespace {

constexpr size_t kChunkBytes = size_t{4} << 20;
constexpr size_t kKeptNameBytes = 100;

// Tells a source that cannot be read from a warehouse that cannot be written.
template <typename Read>
auto FromSource(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    throw Error(ErrorKind::kData, error.what(),
                error.hint().empty() ? "the next run tries again" : error.hint());
  }
}

size_t ReadChunk(Input& input, char* buffer) {
  size_t size = 0;
  while (size < kChunkBytes) {
    const size_t count = FromSource([&] { return input.Read(buffer + size, kChunkBytes - size); });
    if (count == 0) break;
    size += count;
  }
  return size;
}

// False when the store will not copy it, or the object is no longer the one that was hashed.
bool CopyOnServer(Storage& storage, const FileInfo& object, const std::string& to) {
  try {
    storage.Copy(object.location, to);
    const std::optional<FileInfo> now = storage.Stat(object.location);
    return now && now->version == object.version && now->modified == object.modified;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    return false;
  }
}

}  // namespace

Originals::Originals(const TableName& table, Lakehouse& lakehouse, Spool* spool)
    : lakehouse_(lakehouse),
      storage_(lakehouse.storage()),
      spool_(spool),
      warehouse_(NormalLocation(lakehouse.warehouse().options().location)),
      folder_(fmt::format("{}/{}/{}/_originals", warehouse_, table.schema, table.name)) {}

Originals::~Originals() {
  FileSink& file_sink = spool_ != nullptr ? static_cast<FileSink&>(*spool_) : storage_;
  for (const std::string& location : made_) {
    try {
      file_sink.Remove(location);
    } catch (const Error& error) {
      lakehouse_.context().log.Debug(error.what());
    }
  }
}

Original Originals::Land(const std::string& location, const std::string& name) {
  if (!IsLocal(folder_)) {
    std::optional<FileInfo> object;
    if (IsS3(location)) object = FromSource([&] { return storage_.Stat(location); });
    Original original = Copy(location, NewScratchPath());
    original.object = std::move(object);
    return original;
  }
  Original original = Copy(location, NewLocation(name));
  original.location = original.path;
  Track(original.location);
  return original;
}

std::optional<Original> Originals::Reopen(const Load& load) {
  const std::string location = LocationOf(load);
  if (load.original.empty() || !storage_.Stat(location)) return std::nullopt;
  const std::string path = IsLocal(location) ? location : Copy(location, NewScratchPath()).path;
  const Load kept = AsKept(load);
  return Original{path, location, kept.sha256, kept.bytes};
}

void Originals::Keep(Original& original, const std::string& name) {
  if (!IsInside(folder_, original.location)) Place(original, NewLocation(name));
}

void Originals::Place(Original& original, const std::string& location) {
  if (Untrack(original.path)) {
    storage_.Move(original.path, location);
    original.path = location;
  } else if (original.object && CopyOnServer(storage_, *original.object, location)) {
    if (spool_ != nullptr) spool_->Keep(original.path, location);
  } else if (spool_ != nullptr) {
    spool_->Send(original.path, location);
  } else {
    storage_.Copy(original.path, location);
  }
  Track(location);
  original.location = location;
}

std::string Originals::LocationOf(const Load& load) const {
  return ResolveLocation(warehouse_, load.original);
}

std::string Originals::Relative(const std::string& location) const {
  return IsInside(warehouse_, location) ? location.substr(warehouse_.size() + 1) : location;
}

void Originals::Track(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  made_.insert(location);
}

bool Originals::Untrack(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  return made_.erase(location) > 0;
}

void Originals::HandOver(const std::string& location, Draft& draft) {
  if (Untrack(location)) draft.Own(location);
}

std::string Originals::NewLocation(const std::string& name) const {
  std::string plain = ReplaceAll(PercentEncode(name), "%", "_");
  if (plain.size() > kKeptNameBytes) plain.erase(0, plain.size() - kKeptNameBytes);
  return fmt::format("{}/{}-{}", folder_, Hex(RandomBytes(8)), plain);
}

std::string Originals::NewScratchPath() {
  const std::scoped_lock lock(mutex_);
  if (!scratch_) scratch_.emplace();
  return JoinLocation(scratch_->path(), NewUuid());
}

Original Originals::Copy(const std::string& from, const std::string& to) {
  const std::unique_ptr<Input> input = FromSource([&] { return storage_.Open(from); });
  const std::unique_ptr<Output> output = storage_.Create(to);
  const auto buffers = std::make_unique_for_overwrite<char[]>(2 * kChunkBytes);
  Original original;
  Sha256 hash;
  std::future<void> hashing;  // Of one chunk, while it is written and the next is read.
  for (size_t turn = 0;; turn ^= 1) {
    lakehouse_.context().cancellation.Check();
    char* buffer = buffers.get() + (turn * kChunkBytes);
    const std::string_view chunk(buffer, ReadChunk(*input, buffer));
    const bool last = chunk.size() < kChunkBytes;
    if (hashing.valid()) hashing.get();
    hashing = std::async(last ? std::launch::deferred : std::launch::async,
                         [&hash, chunk] { hash.Add(chunk); });
    output->Append(chunk);
    original.bytes += static_cast<int64_t>(chunk.size());
    if (last) break;
  }
  hashing.get();
  output->Close();
  original.path = to;
  original.sha256 = hash.Finish();
  return original;
}

std::string HashOfFile(const std::string& location, Lakehouse& lakehouse) {
  const std::unique_ptr<Input> input = lakehouse.storage().Open(location);
  std::string buffer(size_t{1} << 20, '\0');
  Sha256 hash;
  while (const size_t size = input->Read(buffer.data(), buffer.size())) {
    lakehouse.context().cancellation.Check();
    hash.Add({buffer.data(), size});
  }
  return hash.Finish();
}

}  // namespace cupel::bronze
