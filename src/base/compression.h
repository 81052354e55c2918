// Deflate, gzip, zstd and snappy, for landed files, table metadata and Parquet pages alike.
// Bytes that are damaged or cut off throw kData.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace cupel {

enum class Codec { kDeflate, kGzip, kZstd };  // Deflate is raw, without a header.

// Gzip and zstd are known by this many bytes at their start.
inline constexpr size_t kCodecMagicBytes = 4;
std::optional<Codec> CodecOf(std::string_view start);

// Unpacks piece by piece. Several gzip or zstd streams may follow each other.
class Unpacker {
 public:
  static std::unique_ptr<Unpacker> For(Codec codec);
  virtual ~Unpacker() = default;

  // Takes from the start of `packed`, and returns how much it put in `buffer`. An empty `packed`
  // means that the input has ended; 0 then means that the output has too.
  size_t Unpack(std::string_view& packed, char* buffer, size_t size);

 protected:
  explicit Unpacker(std::string_view name) : name_(name) {}
  [[noreturn]] void Fail(std::string_view reason) const;

 private:
  // `whole` says whether a stream has just ended, before the call and after it.
  virtual size_t Step(std::string_view& packed, char* buffer, size_t size, bool& whole) = 0;

  std::string_view name_;
  bool whole_ = false;
};

// All at once, for metadata. These two refuse what would grow past 1 GiB.
std::string Unpack(Codec codec, std::string_view packed);
std::string Unsnappy(std::string_view packed);  // As Avro frames it, with a CRC-32 at the end.

std::string Deflate(std::string_view bytes);

// Writes zstd frames, and keeps its tables from one to the next. Each function returns the size of
// its frame. REQUIRES: `frame` has room for Bound(bytes.size()).
class ZstdPacker {
 public:
  // A negative level hardly searches for matches, but still codes by entropy.
  explicit ZstdPacker(int level);

  static size_t Bound(size_t size);
  size_t Pack(std::string_view bytes, char* frame);
  // Leaves the bytes as they are. REQUIRES: there are some, and fewer than 4 GiB.
  static size_t Store(std::string_view bytes, char* frame);

 private:
  std::shared_ptr<ZSTD_CCtx_s> context_;
};

// Reads zstd frames whose size is known, and keeps its tables from one to the next.
class ZstdFrameReader {
 public:
  ZstdFrameReader();

  // Fills all of `bytes`.
  void Unpack(std::string_view frame, std::span<char> bytes);

 private:
  std::shared_ptr<ZSTD_DCtx_s> context_;
};

}  // namespace cupel
