#include "formats/bytes.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/compression.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/limits.h"

namespace cupel::bronze {
namespace {

constexpr size_t kStepBytes = size_t{256} << 10;

class FileInput final : public Input {
 public:
  explicit FileInput(const std::string& path) : path_(path), file_(path, std::ios::binary) {
    if (!file_) throw Error(ErrorKind::kIo, "cannot open " + path);
  }

  size_t Read(char* buffer, size_t size) override {
    file_.read(buffer, static_cast<std::streamsize>(size));
    if (file_.bad()) throw Error(ErrorKind::kIo, "cannot read " + path_);
    return static_cast<size_t>(file_.gcount());
  }

 private:
  std::string path_;
  std::ifstream file_;
};

class PackedInput final : public Input {
 public:
  PackedInput(Codec codec, const std::string& path, const ReadSettings& settings)
      : unpacker_(Unpacker::For(codec)), file_(path), budget_(path, settings) {}

  size_t Read(char* buffer, size_t size) override {
    while (true) {
      if (unread_.empty()) {
        packed_.clear();
        ReadMore(file_, kStepBytes, packed_);
        unread_ = packed_;
      }
      const bool at_end = unread_.empty();
      const size_t count = unpacker_->Unpack(unread_, buffer, std::min(size, kStepBytes));
      budget_.Spend(count);
      if (count > 0 || at_end) return count;
    }
  }

 private:
  std::unique_ptr<Unpacker> unpacker_;
  FileInput file_;
  UnpackBudget budget_;
  std::string packed_;
  std::string_view unread_;
};

std::optional<Codec> CodecOfFile(const std::string& path) {
  FileInput file(path);
  std::string magic;
  ReadMore(file, kCodecMagicBytes, magic);
  return CodecOf(magic);
}

}  // namespace

UnpackBudget::UnpackBudget(const std::string& path, const ReadSettings& settings)
    : limit_(settings.max_bytes.value_or(
          std::max(kUnpackedAllowance,
                   kMaxPackingRatio * static_cast<int64_t>(std::filesystem::file_size(path))))) {}

void UnpackBudget::Spend(size_t bytes) {
  if (std::cmp_less_equal(bytes, left())) {
    spent_ += static_cast<int64_t>(bytes);
    return;
  }
  throw Error(ErrorKind::kData,
              fmt::format("it unpacks to more than the limit of {}", FormatSize(limit_)),
              "if it really is that large, raise `max_bytes` under `read:`");
}

bool IsPacked(const std::string& path) { return CodecOfFile(path).has_value(); }

std::unique_ptr<Input> OpenUnpacked(const std::string& path, const ReadSettings& settings) {
  const std::optional<Codec> codec = CodecOfFile(path);
  if (codec) return std::make_unique<PackedInput>(*codec, path, settings);
  return std::make_unique<FileInput>(path);
}

void RequireReadable(const std::string& path) {
  FileInput file(path);
  for (std::string piece; ReadMore(file, kStepBytes, piece);) piece.clear();
}

bool ReadMore(Input& input, size_t count, std::string& text) {
  size_t size = text.size();
  const size_t wanted = size + count;
  text.reserve(wanted);
  while (size < wanted) {
    if (size == text.size()) text.resize(std::min(wanted, size + kStepBytes));
    const size_t read = input.Read(text.data() + size, text.size() - size);
    if (read == 0) break;
    size += read;
  }
  text.resize(size);
  return size == wanted;
}

int64_t CountOf(std::string_view text, char c) {
  int64_t count = 0;
  for (size_t at = text.find(c); at != std::string_view::npos; at = text.find(c, at + 1)) ++count;
  return count;
}

}  // namespace cupel::bronze
