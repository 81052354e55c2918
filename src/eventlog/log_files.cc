#include "eventlog/log_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "storage/descriptor.h"

namespace cupel::stream {
namespace {

[[noreturn]] void Fail(std::string_view doing, const std::string& path) {
  const int code = errno;
  throw Error(ErrorKind::kIo,
              fmt::format("cannot {} {}: {}", doing, path, std::generic_category().message(code)),
              code == ENOSPC ? "free some space on that disk" : "");
}

Descriptor Open(const std::string& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!file.valid()) Fail("open", path);
  return file;
}

class LocalFiles : public LogFiles {
 public:
  void WriteAt(const std::string& path, int64_t offset, std::string_view bytes) override {
    const Descriptor file = Open(path, O_WRONLY | O_CREAT);
    while (!bytes.empty()) {
      const ssize_t written = pwrite(file.get(), bytes.data(), bytes.size(), offset);
      if (written < 0 && errno == EINTR) continue;
      if (written < 0) Fail("write", path);
      bytes.remove_prefix(written);
      offset += written;
    }
  }

  void Truncate(const std::string& path, int64_t size) override {
    if (truncate(path.c_str(), size) != 0) Fail("truncate", path);
  }

  void Sync(const std::string& path) override {
    const Descriptor file = Open(path, O_RDONLY);
    if (fsync(file.get()) != 0) Fail("sync", path);
  }
};

}  // namespace

Descriptor HoldLog(const std::string& folder) {
  Descriptor held = Open(folder, O_RDONLY);
  while (flock(held.get(), LOCK_EX) != 0) {
    if (errno != EINTR) Fail("lock", folder);
  }
  return held;
}

std::shared_ptr<LogFiles> LocalLogFiles() { return std::make_shared<LocalFiles>(); }

}  // namespace cupel::stream
