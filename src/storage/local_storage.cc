#include "storage/local_storage.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <set>
#include <system_error>

#include "base/error.h"
#include "base/ids.h"
#include "base/parallel.h"
#include "storage/descriptor.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr size_t kCopyBytes = size_t{8} << 20;
// The disk starts on this much at once, so that little is left to wait for at the commit.
constexpr size_t kWritebackBytes = size_t{1} << 20;
constexpr int kSyncThreads = 8;  // They wait for the disk, and share its flushes.
constexpr int kCreateAttempts = 8;

bool IsMissing(int code) { return code == ENOENT || code == ENOTDIR; }

[[noreturn]] void Fail(std::string_view verb, const std::string& path, int code = errno) {
  const bool full = code == ENOSPC || code == EDQUOT;
  throw Error(IsMissing(code) && verb == "read" ? ErrorKind::kNotFound : ErrorKind::kIo,
              fmt::format("cannot {} {}: {}", verb, path, std::generic_category().message(code)),
              full ? "free some space on that disk, then try again" : "");
}

Micros ToMicros(const timespec& time) { return (time.tv_sec * kSecond) + (time.tv_nsec / 1000); }

FileInfo InfoOf(std::string path, const struct stat& status) {
  return {.location = std::move(path),
          .size = status.st_size,
          .modified = ToMicros(status.st_mtim),
          .version = fmt::format("{}-{}-{}-{}", status.st_size, status.st_ino,
                                 ToMicros(status.st_mtim), ToMicros(status.st_ctim))};
}

class LocalInput : public Input {
 public:
  explicit LocalInput(const std::string& path)
      : path_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_.valid()) Fail("read", path);
  }

  size_t Read(char* buffer, size_t size) override {
    size_t done = 0;
    while (done < size) {
      const ssize_t count = pread(file_.get(), buffer + done, size - done, offset_);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) Fail("read", path_);
      if (count == 0) break;
      done += count;
      offset_ += count;
    }
    return done;
  }

  // Fewer than `size` bytes when the file ends first.
  std::string ReadAt(int64_t offset, int64_t size) {
    struct stat status{};
    if (fstat(file_.get(), &status) != 0) Fail("read", path_);
    offset_ = offset;
    std::string bytes(std::max<int64_t>(0, std::min(size, status.st_size - offset)), '\0');
    bytes.resize(Read(bytes.data(), bytes.size()));
    return bytes;
  }

  int descriptor() const { return file_.get(); }

 private:
  std::string path_;
  Descriptor file_;
  int64_t offset_ = 0;
};

void Flush(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid() && IsMissing(errno)) return;
  // Some file systems cannot sync a folder, and say EINVAL.
  if (!file.valid() || (fsync(file.get()) != 0 && errno != EINVAL)) Fail("sync", path);
}

// The files and folders that have changed and may not be on disk yet.
class Unsynced {
 public:
  void Add(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    paths_.insert(path);
  }

  void FlushAll() {
    // Another thread may have taken our paths, so wait until it is done with them.
    const std::scoped_lock flushing(flush_mutex_);
    std::vector<std::string> paths;
    {
      const std::scoped_lock lock(mutex_);
      paths.assign(paths_.begin(), paths_.end());
      paths_.clear();
    }
    try {
      ParallelFor(paths.size(), kSyncThreads, [&](size_t i) { Flush(paths[i]); });
    } catch (const Error&) {
      for (const std::string& path : paths) Add(path);
      throw;
    }
  }

 private:
  std::mutex mutex_;
  std::mutex flush_mutex_;
  std::set<std::string> paths_;
};

void MakeFolder(const std::string& folder, Unsynced& unsynced) {
  const std::string parent = ParentOf(folder);
  int result = mkdir(folder.c_str(), 0777);
  if (result != 0 && errno == ENOENT && !parent.empty()) {
    MakeFolder(parent, unsynced);
    result = mkdir(folder.c_str(), 0777);
  }
  if (result != 0 && errno != EEXIST && errno != ENOENT) Fail("make the folder", folder);
  unsynced.Add(parent);
}

class LocalOutput : public Output {
 public:
  LocalOutput(std::string path, Unsynced& unsynced) : path_(std::move(path)), unsynced_(unsynced) {
    // More than two tries, since another process may remove the folder while it is empty.
    for (int attempt = 1;; ++attempt) {
      const int file = open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
      if (file >= 0) {
        file_ = Descriptor(file);
        return;
      }
      if (errno != ENOENT || attempt == kCreateAttempts) Fail("write", path_);
      MakeFolder(ParentOf(path_), unsynced_);
    }
  }
  ~LocalOutput() override {
    if (!kept_) unlink(path_.c_str());
  }

  void Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) Fail("write", path_);
      bytes.remove_prefix(count);
      Wrote(count);
    }
  }

  void AppendFile(LocalInput& source) {
    if (ioctl(file_.get(), FICLONE, source.descriptor()) == 0) return;
    int64_t copied = 0;
    ssize_t count = 0;
    while ((count = copy_file_range(source.descriptor(), nullptr, file_.get(), nullptr, kCopyBytes,
                                    0)) > 0) {
      copied += count;
      Wrote(count);
    }
    // Whatever the kernel would not copy, as across file systems.
    for (std::string bytes; !(bytes = source.ReadAt(copied, kChunkBytes)).empty();) {
      Append(bytes);
      copied += std::ssize(bytes);
    }
  }

  void Close() override {
    StartWriteback();
    if (close(file_.Release()) != 0) Fail("write", path_);
    kept_ = true;
    unsynced_.Add(path_);
    unsynced_.Add(ParentOf(path_));
  }

  // Gives the bytes their name once they are on disk. False when it is taken and may not be.
  bool PublishAs(const std::string& path, bool replace) {
    if (fdatasync(file_.get()) != 0) Fail("sync", path);
    kept_ = renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, path.c_str(),
                      replace ? 0 : RENAME_NOREPLACE) == 0;
    const bool lacks_flag = !kept_ && !replace && (errno == EINVAL || errno == ENOSYS);
    if (kept_ || (lacks_flag && link(path_.c_str(), path.c_str()) == 0)) return true;
    if (errno == EEXIST && !replace) return false;
    Fail("write", path);
  }

 private:
  void Wrote(size_t bytes) {
    dirty_bytes_ += bytes;
    if (dirty_bytes_ >= kWritebackBytes) StartWriteback();
  }

  void StartWriteback() {
    sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    dirty_bytes_ = 0;
  }

  std::string path_;
  Unsynced& unsynced_;
  Descriptor file_;
  size_t dirty_bytes_ = 0;
  bool kept_ = false;
};

// A link to a file counts as that file. A link to a folder is not entered, so that removing what a
// listing gave never reaches outside the folder.
void ListInto(const std::string& folder, bool recursive, std::string_view after,
              std::vector<FileInfo>& files) {
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  if (!entries && IsMissing(errno)) return;
  if (!entries) Fail("list", folder);
  while (true) {
    errno = 0;
    const dirent* entry = readdir(entries.get());  // NOLINT(concurrency-mt-unsafe): our own stream
    if (entry == nullptr && errno != 0 && !IsMissing(errno)) Fail("list", folder);
    if (entry == nullptr) return;
    const std::string_view name = entry->d_name;
    if (name == "." || name == ".." || name <= after) continue;
    std::string path = JoinLocation(folder, name);
    struct stat status{};
    int result = fstatat(dirfd(entries.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
    if (result == 0 && S_ISDIR(status.st_mode) && recursive) ListInto(path, true, "", files);
    if (result == 0 && S_ISLNK(status.st_mode)) result = stat(path.c_str(), &status);
    if (result != 0 && !IsMissing(errno) && errno != ELOOP) Fail("list", path);
    if (result == 0 && S_ISREG(status.st_mode)) files.push_back(InfoOf(std::move(path), status));
  }
}

std::vector<FileInfo> ListSorted(const std::string& folder, bool recursive,
                                 std::string_view after) {
  std::vector<FileInfo> files;
  ListInto(folder, recursive, after, files);
  std::ranges::sort(files, {}, &FileInfo::location);
  return files;
}

// Only the folders of a table are ours to remove: those from "_iceberg", "_delta_log" or "_cupel"
// down, and the table's own above them. rmdir leaves a folder that holds anything.
// Returns the nearest that stays.
std::string RemoveEmptyTableFolders(const std::string& path) {
  const size_t table_end =
      std::min({path.rfind("/_iceberg/"), path.rfind("/_delta_log/"), path.rfind("/_cupel/")});
  std::string folder = ParentOf(path);
  if (table_end == std::string::npos || table_end == 0) return folder;
  while (folder.size() >= table_end && rmdir(folder.c_str()) == 0) folder = ParentOf(folder);
  return folder;
}

class LocalStorage : public Storage {
 public:
  std::string Read(const std::string& path) override { return ReadRange(path, 0, INT64_MAX); }

  std::string ReadRange(const std::string& path, int64_t offset, int64_t size) override {
    return LocalInput(path).ReadAt(offset, size);
  }

  std::unique_ptr<Input> Open(const std::string& path) override {
    return std::make_unique<LocalInput>(path);
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    struct stat status{};
    const bool found = stat(path.c_str(), &status) == 0;
    if (!found && !IsMissing(errno) && errno != ENAMETOOLONG) Fail("read", path);
    if (!found || !S_ISREG(status.st_mode)) return std::nullopt;
    return InfoOf(path, status);
  }

  std::vector<FileInfo> List(const std::string& folder, bool recursive) override {
    return ListSorted(folder, recursive, "");
  }

  std::vector<FileInfo> ListAfter(const std::string& folder, const std::string& name) override {
    return ListSorted(folder, /*recursive=*/false, name);
  }

  std::unique_ptr<Output> Create(const std::string& path) override {
    return std::make_unique<LocalOutput>(path, unsynced_);
  }

  void Write(const std::string& path, std::string_view bytes) override {
    LocalOutput output(path, unsynced_);
    output.Append(bytes);
    output.Close();
  }

  void Copy(const std::string& from, const std::string& to) override {
    LocalInput source(from);
    LocalOutput output(to, unsynced_);
    output.AppendFile(source);
    output.Close();
  }

  void Move(const std::string& from, const std::string& to) override {
    MakeFolder(ParentOf(to), unsynced_);
    if (rename(from.c_str(), to.c_str()) != 0) {
      Storage::Move(from, to);  // Across file systems; any other cause is reported from there.
      return;
    }
    unsynced_.Add(to);
    unsynced_.Add(ParentOf(to));
  }

  void Sync() override { unsynced_.FlushAll(); }

  bool WriteNew(const std::string& path, std::string_view bytes) override {
    return Publish(path, bytes, /*replace=*/false);
  }

  void Replace(const std::string& path, std::string_view bytes) override {
    Publish(path, bytes, /*replace=*/true);
  }

  void Remove(const std::string& path) override {
    if (unlink(path.c_str()) != 0 && !IsMissing(errno)) Fail("remove", path);
    // What was erased must not come back with a power cut.
    unsynced_.Add(RemoveEmptyTableFolders(path));
  }

 private:
  static bool Publish(const std::string& path, std::string_view bytes, bool replace) {
    const std::string folder = ParentOf(path);
    Unsynced folders;
    LocalOutput output(JoinLocation(folder, "." + NewUuid() + ".tmp"), folders);
    output.Append(bytes);
    if (!output.PublishAs(path, replace)) return false;
    folders.Add(folder);
    folders.FlushAll();
    return true;
  }

  Unsynced unsynced_;
};

}  // namespace

std::unique_ptr<Storage> MakeLocalStorage() { return std::make_unique<LocalStorage>(); }

}  // namespace cupel
