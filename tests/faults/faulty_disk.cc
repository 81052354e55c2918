// A disk that fails on request, for tests. Loaded with LD_PRELOAD, it stands under all that the
// program writes: storage, SQLite and the streams' logs. It watches one folder, and the environment
// says what happens there:
//
//   FAULT_ROOT     the folder
//   FAULT_TRACE    a file that gets one line for each step: a write, sync, rename, removal and so
//   on FAULT_KIND     crash: die at a step, halfway through it if it is a write
//                  full: from a step on, whatever needs space fails
//                  read: the steps are reads, and one of them fails
//   FAULT_STEP     which step, from 1
//   FAULT_DURABLE  a folder that gets, by inode, each file's bytes and each folder's names when
//   they
//                  are synced: what a power cut would leave
//   FAULT_CLOCK    seconds to add to the time of day
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

// NOLINTBEGIN: it must spell out the C library's own signatures.
#define REAL(name) (reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name)))

namespace {

using Path = std::array<char, 4096>;

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
long steps = 0;

const char* Setting(const char* name) {
  const char* value = getenv(name);
  return value == nullptr ? "" : value;
}

bool KindIs(const char* kind) { return strcmp(Setting("FAULT_KIND"), kind) == 0; }

bool Watched(const char* path) {
  const size_t size = strlen(Setting("FAULT_ROOT"));
  return size > 0 && strncmp(path, Setting("FAULT_ROOT"), size) == 0 &&
         (path[size] == '/' || path[size] == 0);
}

Path LinkOf(int file) {
  Path link{};
  snprintf(link.data(), link.size(), "/proc/self/fd/%d", file);
  return link;
}

Path PathOf(int file) {
  Path path{};
  if (readlink(LinkOf(file).data(), path.data(), path.size() - 1) < 0) path[0] = 0;
  return path;
}

enum class Need { kNothing, kSpace, kRead };

// Counts a step, and returns whether it is to fail, with errno set. Before a crash it calls `tear`.
template <typename Tear>
bool Fails(const char* verb, const char* path, Need need, Tear tear) {
  if (!Watched(path) || (need == Need::kRead) != KindIs("read")) return false;
  pthread_mutex_lock(&mutex);
  const long step = ++steps;
  const long chosen = atol(Setting("FAULT_STEP"));
  if (const int trace = REAL(open)(Setting("FAULT_TRACE"), O_WRONLY | O_APPEND | O_CREAT, 0666);
      trace >= 0) {
    dprintf(trace, "%s %s\n", verb, path + strlen(Setting("FAULT_ROOT")));
    close(trace);
  }
  if (step == chosen && KindIs("crash")) {
    tear();
    raise(SIGKILL);
  }
  pthread_mutex_unlock(&mutex);
  const bool full = KindIs("full") && need == Need::kSpace && chosen > 0 && step >= chosen;
  if (!full && !(need == Need::kRead && step == chosen)) return false;
  errno = full ? ENOSPC : EIO;
  return true;
}

bool Fails(const char* verb, const char* path, Need need) {
  return Fails(verb, path, need, [] {});
}

bool Recording(const char* path) { return *Setting("FAULT_DURABLE") != 0 && Watched(path); }

// An inode that is held open is not given to another file.
void Pin(const char* path) {
  if (Recording(path)) REAL(open)(path, O_PATH | O_CLOEXEC);
}

void RecordNames(int folder, int record) {
  DIR* entries = opendir(LinkOf(folder).data());
  while (const dirent* entry = entries == nullptr ? nullptr : readdir(entries)) {
    struct stat status{};
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
        fstatat(folder, entry->d_name, &status, 0) != 0) {
      continue;
    }
    dprintf(record, "%lu %c %s\n", status.st_ino, S_ISDIR(status.st_mode) ? 'd' : 'f',
            entry->d_name);
  }
  if (entries != nullptr) closedir(entries);
}

// Closing a second descriptor would drop SQLite's locks, so its own is used where it can be read.
void RecordBytes(int file, int record) {
  const bool write_only = (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY;
  const int source = write_only ? REAL(open)(LinkOf(file).data(), O_RDONLY) : file;
  std::array<char, 1 << 16> buffer;
  ssize_t size = 0;
  for (off_t at = 0; (size = REAL(pread)(source, buffer.data(), buffer.size(), at)) > 0;
       at += size) {
    if (REAL(write)(record, buffer.data(), size) != size) abort();
  }
  if (write_only) close(source);
}

// It does not call the real one: no test cuts the real power, and waiting for the disk is slow.
int Sync(int file) {
  const Path path = PathOf(file);
  if (Fails("sync", path.data(), Need::kNothing)) return -1;
  struct stat status{};
  if (!Recording(path.data()) || fstat(file, &status) != 0) return 0;
  Path name{};
  snprintf(name.data(), name.size(), "%s/%lu", Setting("FAULT_DURABLE"), status.st_ino);
  pthread_mutex_lock(&mutex);
  const int record = REAL(open)(name.data(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
  (S_ISDIR(status.st_mode) ? RecordNames : RecordBytes)(file, record);
  close(record);
  pthread_mutex_unlock(&mutex);
  return 0;
}

int Open(const char* path, int flags, va_list rest) {
  const mode_t mode = (flags & (O_CREAT | O_TMPFILE)) != 0 ? va_arg(rest, mode_t) : 0;
  const bool creates = (flags & O_CREAT) != 0 && Watched(path) && access(path, F_OK) != 0;
  return creates && Fails("create", path, Need::kSpace) ? -1 : REAL(open)(path, flags, mode);
}

}  // namespace

extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = Open(path, flags, rest);
  va_end(rest);
  return file;
}
int open64(const char* path, int flags, ...) __attribute__((alias("open")));

ssize_t write(int file, const void* bytes, size_t size) {
  const auto tear = [&] { REAL(write)(file, bytes, size / 2); };
  return Fails("write", PathOf(file).data(), Need::kSpace, tear) ? -1
                                                                 : REAL(write)(file, bytes, size);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) {
  const auto tear = [&] { REAL(pwrite)(file, bytes, size / 2, at); };
  return Fails("write", PathOf(file).data(), Need::kSpace, tear)
             ? -1
             : REAL(pwrite)(file, bytes, size, at);
}
ssize_t pwrite64(int file, const void* bytes, size_t size, off_t at)
    __attribute__((alias("pwrite")));

ssize_t copy_file_range(int from, off_t* from_at, int to, off_t* to_at, size_t size,
                        unsigned flags) {
  if (Fails("write", PathOf(to).data(), Need::kSpace)) return -1;
  return REAL(copy_file_range)(from, from_at, to, to_at, size, flags);
}

int ftruncate(int file, off_t size) noexcept {
  return Fails("truncate", PathOf(file).data(), Need::kNothing) ? -1 : REAL(ftruncate)(file, size);
}
int ftruncate64(int file, off_t size) noexcept __attribute__((alias("ftruncate")));

int fsync(int file) { return Sync(file); }
int fdatasync(int file) { return Sync(file); }

int renameat2(int from_folder, const char* from, int to_folder, const char* to,
              unsigned flags) noexcept {
  if (Fails("rename", to, Need::kSpace)) return -1;
  Pin(to);
  return REAL(renameat2)(from_folder, from, to_folder, to, flags);
}
int rename(const char* from, const char* to) noexcept {
  return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return access(path, F_OK) != 0 && Fails("mkdir", path, Need::kSpace) ? -1
                                                                       : REAL(mkdir)(path, mode);
}

int unlink(const char* path) noexcept {
  if (Fails("remove", path, Need::kNothing)) return -1;
  Pin(path);
  return REAL(unlink)(path);
}

int rmdir(const char* path) noexcept {
  Pin(path);
  return REAL(rmdir)(path);
}

ssize_t read(int file, void* bytes, size_t size) {
  return KindIs("read") && Fails("read", PathOf(file).data(), Need::kRead)
             ? -1
             : REAL(read)(file, bytes, size);
}

ssize_t pread(int file, void* bytes, size_t size, off_t at) {
  return KindIs("read") && Fails("read", PathOf(file).data(), Need::kRead)
             ? -1
             : REAL(pread)(file, bytes, size, at);
}
ssize_t pread64(int file, void* bytes, size_t size, off_t at) __attribute__((alias("pread")));

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto real = REAL(clock_gettime);
  static const long shift = atol(Setting("FAULT_CLOCK"));
  const int result = real(clock, time);
  if (result == 0 && clock == CLOCK_REALTIME) time->tv_sec += shift;
  return result;
}

}  // extern "C"
// NOLINTEND
