#include "ingest/rows/message_file.h"

#include <utility>

#include "base/error.h"

namespace cupel::bronze {
namespace {

void Check(const std::fstream& file) {
  if (file) return;
  throw Error(ErrorKind::kIo, "cannot keep messages in the temporary folder",
              "make room there, or set TMPDIR");
}

}  // namespace

MessageFile::MessageFile()
    : file_(folder_.path() + "/messages",
            std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary) {}

void MessageFile::Add(std::string_view message) {
  const auto size = static_cast<uint32_t>(message.size());
  file_.write(reinterpret_cast<const char*>(&size), sizeof size).write(message.data(), size);
  Check(file_);
  ++unread_;
}

std::optional<std::string> MessageFile::Next() {
  if (unread_ == 0) return std::nullopt;
  if (!std::exchange(reading_, true)) file_.flush().seekp(0);
  --unread_;
  uint32_t size = 0;
  file_.read(reinterpret_cast<char*>(&size), sizeof size);
  std::string message(size, '\0');
  file_.read(message.data(), size);
  Check(file_);
  return message;
}

}  // namespace cupel::bronze
