#include "formats/bytes.h"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "formats/limits.h"

namespace cupel::bronze {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr std::string_view kZstdSkippableMagic = "\x50\x2a\x4d\x18";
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

// What gzip and zstd share: several streams may follow each other, and the last must be whole.
class PackedInput : public Input {
 public:
  PackedInput(std::string codec, const std::string& path, const ReadSettings& settings)
      : codec_(std::move(codec)), file_(path), budget_(path, settings) {}

  size_t Read(char* buffer, size_t size) final {
    while (true) {
      if (unread_.empty()) {
        packed_.clear();
        ReadMore(file_, kStepBytes, packed_);
        unread_ = packed_;
      }
      const bool at_end = unread_.empty();
      if (at_end && whole_) return 0;
      const size_t count = Unpack(unread_, buffer, std::min(size, kStepBytes), whole_);
      budget_.Spend(count);
      if (count > 0) return count;
      if (at_end && !whole_) Fail("it is cut off");
    }
  }

 protected:
  [[noreturn]] void Fail(std::string_view reason) const {
    throw Error(ErrorKind::kData, fmt::format("it cannot be unpacked as {}: {}", codec_, reason));
  }

 private:
  // Takes from the start of `packed`, and sets `whole` to whether a stream has just ended.
  virtual size_t Unpack(std::string_view& packed, char* buffer, size_t size, bool& whole) = 0;

  std::string codec_;
  FileInput file_;
  UnpackBudget budget_;
  std::string packed_;
  std::string_view unread_;
  bool whole_ = false;
};

class GzipInput final : public PackedInput {
 public:
  GzipInput(const std::string& path, const ReadSettings& settings)
      : PackedInput("gzip", path, settings) {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~GzipInput() override { inflateEnd(&stream_); }

 private:
  size_t Unpack(std::string_view& packed, char* buffer, size_t size, bool& whole) override {
    if (whole) {
      packed.remove_prefix(std::min(packed.find_first_not_of('\0'), packed.size()));  // Padding.
      if (packed.empty()) return 0;
      inflateReset(&stream_);
    }
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
    stream_.avail_in = static_cast<uInt>(packed.size());
    stream_.next_out = reinterpret_cast<Bytef*>(buffer);
    stream_.avail_out = static_cast<uInt>(size);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      Fail(stream_.msg != nullptr ? stream_.msg : "it is damaged");
    }
    whole = status == Z_STREAM_END;
    packed.remove_prefix(packed.size() - stream_.avail_in);
    return size - stream_.avail_out;
  }

  z_stream stream_{};
};

class ZstdInput final : public PackedInput {
 public:
  ZstdInput(const std::string& path, const ReadSettings& settings)
      : PackedInput("zstd", path, settings) {}

 private:
  size_t Unpack(std::string_view& packed, char* buffer, size_t size, bool& whole) override {
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    ZSTD_outBuffer out{buffer, size, 0};
    const size_t status = ZSTD_decompressStream(stream_.get(), &out, &in);
    if (ZSTD_isError(status) != 0) Fail(ZSTD_getErrorName(status));
    whole = status == 0;
    packed.remove_prefix(in.pos);
    return out.pos;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> stream_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

std::string MagicOf(const std::string& path) {
  FileInput file(path);
  std::string magic;
  ReadMore(file, kZstdMagic.size(), magic);
  return magic;
}

bool IsZstd(std::string_view magic) { return magic == kZstdMagic || magic == kZstdSkippableMagic; }

}  // namespace

UnpackBudget::UnpackBudget(const std::string& path, const ReadSettings& settings)
    : limit_(settings.max_bytes.value_or(
          std::max(kUnpackedAllowance,
                   kMaxPackingRatio * static_cast<int64_t>(std::filesystem::file_size(path))))) {}

void UnpackBudget::Spend(size_t bytes) {
  spent_ += static_cast<int64_t>(bytes);
  if (spent_ <= limit_) return;
  throw Error(ErrorKind::kData,
              fmt::format("it unpacks to more than the limit of {}", FormatSize(limit_)),
              "if it really is that large, raise `max_bytes` under `read:`");
}

bool IsPacked(const std::string& path) {
  const std::string magic = MagicOf(path);
  return magic.starts_with(kGzipMagic) || IsZstd(magic);
}

std::unique_ptr<Input> OpenUnpacked(const std::string& path, const ReadSettings& settings) {
  const std::string magic = MagicOf(path);
  if (magic.starts_with(kGzipMagic)) return std::make_unique<GzipInput>(path, settings);
  if (IsZstd(magic)) return std::make_unique<ZstdInput>(path, settings);
  return std::make_unique<FileInput>(path);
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
