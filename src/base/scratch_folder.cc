#include "base/scratch_folder.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/error.h"

namespace cupel {

ScratchFolder::ScratchFolder() {
  const char* setting = std::getenv("TMPDIR");
  const std::filesystem::path parent = setting != nullptr && *setting != '\0' ? setting : "/tmp";
  path_ = (std::filesystem::absolute(parent) / "cupel-XXXXXX").lexically_normal();
  if (mkdtemp(path_.data()) != nullptr) return;
  const int cause = errno;
  // Commands that only read must work when the machine's one disk is full or read-only.
  path_ = "/dev/shm/cupel-XXXXXX";
  if ((cause == ENOSPC || cause == EROFS) && mkdtemp(path_.data()) != nullptr) return;
  throw Error(ErrorKind::kIo,
              fmt::format("cannot make a scratch folder in {}: {}", parent.string(),
                          std::generic_category().message(cause)),
              "set TMPDIR to a folder that you can write to");
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace cupel
