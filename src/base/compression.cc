#include "base/compression.h"

#include <fmt/format.h>
#include <snappy.h>

#define ZSTD_STATIC_LINKING_ONLY  // For the name of one parameter.
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <new>

#include "base/error.h"

namespace cupel {
namespace {

constexpr size_t kLargestOutput = size_t{1} << 30;
constexpr int kRawWindow = -MAX_WBITS;
constexpr int kGzipWindow = MAX_WBITS + 16;

[[noreturn]] void CannotUnpack(std::string_view codec, std::string_view reason) {
  throw Error(ErrorKind::kData, fmt::format("it cannot be unpacked as {}: {}", codec, reason));
}

void Point(z_stream& stream, std::string_view in, char* out, size_t size) {
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = static_cast<uInt>(std::min(in.size(), kLargestOutput));
  stream.next_out = reinterpret_cast<Bytef*>(out);
  stream.avail_out = static_cast<uInt>(std::min(size, kLargestOutput));
}

class ZlibUnpacker final : public Unpacker {
 public:
  explicit ZlibUnpacker(Codec codec)
      : Unpacker(codec == Codec::kGzip ? "gzip" : "deflate"), gzip_(codec == Codec::kGzip) {
    if (inflateInit2(&stream_, gzip_ ? kGzipWindow : kRawWindow) != Z_OK) throw std::bad_alloc();
  }
  ~ZlibUnpacker() override { inflateEnd(&stream_); }

 private:
  size_t Step(std::string_view& packed, char* buffer, size_t size, bool& whole) override {
    if (whole) {
      // Zeros may pad gzip, and some Avro writers leave part of a checksum after deflate.
      const size_t next = gzip_ ? packed.find_first_not_of('\0') : packed.size();
      packed.remove_prefix(std::min(next, packed.size()));
      if (packed.empty()) return 0;
      inflateReset(&stream_);
    }
    Point(stream_, packed, buffer, size);
    const uInt given = stream_.avail_in;
    const uInt room = stream_.avail_out;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      Fail(stream_.msg != nullptr ? stream_.msg : "it is damaged");
    }
    whole = status == Z_STREAM_END;
    packed.remove_prefix(given - stream_.avail_in);
    return room - stream_.avail_out;
  }

  bool gzip_;
  z_stream stream_{};
};

class ZstdUnpacker final : public Unpacker {
 public:
  ZstdUnpacker() : Unpacker("zstd") {
    if (!stream_) throw std::bad_alloc();
  }

 private:
  size_t Step(std::string_view& packed, char* buffer, size_t size, bool& whole) override {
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

char* PutLittleEndian(size_t value, int bytes, char* out) {
  for (int i = 0; i < bytes; ++i) *out++ = static_cast<char>(value >> (8 * i));
  return out;
}

}  // namespace

std::optional<Codec> CodecOf(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return Codec::kGzip;
  const bool skippable_frame = start.starts_with("\x50\x2a\x4d\x18");
  if (skippable_frame || start.starts_with("\x28\xb5\x2f\xfd")) return Codec::kZstd;
  return std::nullopt;
}

std::unique_ptr<Unpacker> Unpacker::For(Codec codec) {
  if (codec == Codec::kZstd) return std::make_unique<ZstdUnpacker>();
  return std::make_unique<ZlibUnpacker>(codec);
}

size_t Unpacker::Unpack(std::string_view& packed, char* buffer, size_t size) {
  const bool at_end = packed.empty();
  if (at_end && whole_) return 0;
  const size_t count = Step(packed, buffer, size, whole_);
  if (at_end && count == 0 && !whole_) Fail("it is cut off");
  return count;
}

void Unpacker::Fail(std::string_view reason) const { CannotUnpack(name_, reason); }

std::string Unpack(Codec codec, std::string_view packed) {
  const std::unique_ptr<Unpacker> unpacker = Unpacker::For(codec);
  std::string out;
  size_t used = 0;
  for (bool more = true; more;) {
    if (used >= kLargestOutput) throw Error(ErrorKind::kData, "it unpacks to more than 1 GiB");
    if (used == out.size()) {
      out.resize(std::min(kLargestOutput, std::max({used * 2, packed.size() * 4, size_t{4096}})));
    }
    const bool at_end = packed.empty();
    const size_t count = unpacker->Unpack(packed, out.data() + used, out.size() - used);
    used += count;
    more = count > 0 || !at_end;
  }
  out.resize(used);
  return out;
}

std::string Unsnappy(std::string_view packed) {
  if (packed.size() < 4) CannotUnpack("snappy", "it is cut off");
  const std::string_view body = packed.substr(0, packed.size() - 4);
  size_t size = 0;
  std::string out;
  if (!snappy::GetUncompressedLength(body.data(), body.size(), &size) || size > kLargestOutput ||
      !snappy::IsValidCompressedBuffer(body.data(), body.size()) ||
      !snappy::Uncompress(body.data(), body.size(), &out)) {
    CannotUnpack("snappy", "it is damaged");
  }
  uint32_t expected = 0;
  for (const char byte : packed.substr(body.size())) {
    expected = (expected << 8) | static_cast<uint8_t>(byte);
  }
  if (crc32_z(0, reinterpret_cast<const Bytef*>(out.data()), out.size()) != expected) {
    CannotUnpack("snappy", "its checksum is wrong");
  }
  return out;
}

std::string Deflate(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kRawWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> closer(&stream, deflateEnd);
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  Point(stream, bytes, out.data(), out.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END || stream.total_in != bytes.size()) {
    throw Error(ErrorKind::kInternal, "there is too much to deflate at once");
  }
  out.resize(stream.total_out);
  return out;
}

ZstdPacker::ZstdPacker(int level) : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level);
  // Negative levels skip ahead in their search, and would skip entropy coding too.
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
  // Neighbouring 8-byte values often share just their high bytes.
  if (level > 0) ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_minMatch, 5);
}

size_t ZstdPacker::Bound(size_t size) { return ZSTD_compressBound(size); }

size_t ZstdPacker::Pack(std::string_view bytes, char* frame) {
  const size_t size =
      ZSTD_compress2(context_.get(), frame, Bound(bytes.size()), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) {
    throw Error(ErrorKind::kInternal, std::string("cannot compress: ") + ZSTD_getErrorName(size));
  }
  return size;
}

// A frame of raw blocks, as RFC 8878 has it. The library writes one only after trying to compress.
size_t ZstdPacker::Store(std::string_view bytes, char* frame) {
  constexpr size_t kOneSegmentWithSize = 0xA0;  // The size follows, in four bytes.
  char* out = PutLittleEndian(ZSTD_MAGICNUMBER, 4, frame);
  out = PutLittleEndian(kOneSegmentWithSize, 1, out);
  out = PutLittleEndian(bytes.size(), 4, out);
  while (!bytes.empty()) {
    const std::string_view block = bytes.substr(0, ZSTD_BLOCKSIZE_MAX);
    bytes.remove_prefix(block.size());
    out = PutLittleEndian((block.size() << 3) | (bytes.empty() ? 1 : 0), 3, out);
    out += block.copy(out, block.size());
  }
  return out - frame;
}

ZstdFrameReader::ZstdFrameReader() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

void ZstdFrameReader::Unpack(std::string_view frame, std::span<char> bytes) {
  const size_t size =
      ZSTD_decompressDCtx(context_.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  if (ZSTD_isError(size) != 0) CannotUnpack("zstd", ZSTD_getErrorName(size));
  if (size != bytes.size()) CannotUnpack("zstd", "it is shorter than was said");
}

}  // namespace cupel
