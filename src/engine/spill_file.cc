#include "engine/spill_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/scratch_folder.h"

namespace cupel {
namespace {

[[noreturn]] void Fail(int code) {
  throw Error(ErrorKind::kIo,
              "cannot spill to the temporary folder: " + std::generic_category().message(code),
              "set TMPDIR to a folder with more room, or raise --memory");
}

// Repeats pread or pwrite until the whole extent has moved.
template <typename Byte, typename Call>
void Transfer(int file, Byte* bytes, SpillFile::Extent extent, Call call) {
  for (size_t done = 0; done < extent.size;) {
    const ssize_t count =
        call(file, bytes + done, extent.size - done, extent.offset + static_cast<int64_t>(done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) Fail(count < 0 ? errno : EIO);
    done += count;
  }
}

}  // namespace

SpillFile::Extent SpillFile::Append(std::string_view bytes) {
  std::call_once(opened_, [this] {
    const ScratchFolder folder;
    const std::string path = folder.path() + "/spill";
    file_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file_.valid()) Fail(errno);
  });
  const Extent extent{end_.fetch_add(std::ssize(bytes)), bytes.size()};
  Transfer(file_.get(), bytes.data(), extent, pwrite);
  return extent;
}

void SpillFile::Read(Extent extent, char* to) const { Transfer(file_.get(), to, extent, pread); }

}  // namespace cupel
