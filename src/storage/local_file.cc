#include "storage/local_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace cupel {
namespace {

[[noreturn]] void Fail(const std::string& path, int code) {
  throw Error(ErrorKind::kIo,
              fmt::format("cannot read {}: {}", path, std::generic_category().message(code)));
}

}  // namespace

LocalFile::LocalFile(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (!file_.valid() || fstat(file_.get(), &status) != 0) Fail(path_, errno);
  size_ = status.st_size;
}

void LocalFile::Read(uint64_t offset, std::span<char> to) const {
  while (!to.empty()) {
    const ssize_t count = pread(file_.get(), to.data(), to.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) Fail(path_, count < 0 ? errno : EIO);
    to = to.subspan(count);
    offset += count;
  }
}

}  // namespace cupel
