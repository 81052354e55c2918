#include "table/iceberg/compression.h"

#include <fmt/format.h>
#include <snappy.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "base/error.h"

namespace cupel::iceberg {
namespace {

constexpr size_t kLargestOutput = size_t{1} << 30;
constexpr int kRawWindow = -MAX_WBITS;
constexpr int kGzipWindow = MAX_WBITS + 16;

[[noreturn]] void Damaged(std::string_view codec) {
  throw Error(ErrorKind::kData, fmt::format("its {} data is damaged", codec));
}

// Makes room after the first `used` bytes.
void Grow(std::string& out, size_t used, size_t input_size) {
  if (used < out.size()) return;
  if (used >= kLargestOutput) throw Error(ErrorKind::kData, "it unpacks to more than 1 GiB");
  out.resize(std::min(kLargestOutput, std::max({used * 2, input_size * 4, size_t{4096}})));
}

void Point(z_stream& stream, std::string_view in) {
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = static_cast<uInt>(in.size());
}

void PointAfter(z_stream& stream, std::string& out) {
  stream.next_out = reinterpret_cast<Bytef*>(out.data() + stream.total_out);
  stream.avail_out = static_cast<uInt>(out.size() - stream.total_out);
}

std::string InflateWith(std::string_view bytes, int window, std::string_view codec) {
  z_stream stream{};
  if (inflateInit2(&stream, window) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  Point(stream, bytes);
  std::string out;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    Grow(out, stream.total_out, bytes.size());
    PointAfter(stream, out);
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) Damaged(codec);
  }
  out.resize(stream.total_out);
  return out;
}

}  // namespace

std::string Deflate(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kRawWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> closer(&stream, deflateEnd);
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  Point(stream, bytes);
  PointAfter(stream, out);
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) {
    throw Error(ErrorKind::kInternal, "deflate overran its own bound");
  }
  out.resize(stream.total_out);
  return out;
}

std::string Inflate(std::string_view bytes) { return InflateWith(bytes, kRawWindow, "deflate"); }

std::string Gunzip(std::string_view bytes) { return InflateWith(bytes, kGzipWindow, "gzip"); }

std::string Unsnappy(std::string_view bytes) {
  if (bytes.size() < 4) Damaged("snappy");
  const std::string_view packed = bytes.substr(0, bytes.size() - 4);
  size_t size = 0;
  std::string out;
  if (!snappy::GetUncompressedLength(packed.data(), packed.size(), &size) ||
      size > kLargestOutput || !snappy::IsValidCompressedBuffer(packed.data(), packed.size()) ||
      !snappy::Uncompress(packed.data(), packed.size(), &out)) {
    Damaged("snappy");
  }
  uint32_t expected = 0;
  for (const char byte : bytes.substr(packed.size())) {
    expected = (expected << 8) | static_cast<uint8_t>(byte);
  }
  if (crc32_z(0, reinterpret_cast<const Bytef*>(out.data()), out.size()) != expected) {
    Damaged("snappy");
  }
  return out;
}

std::string Unzstd(std::string_view bytes) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  std::string out;
  ZSTD_inBuffer in = {.src = bytes.data(), .size = bytes.size(), .pos = 0};
  for (size_t used = 0;;) {
    Grow(out, used, bytes.size());
    ZSTD_outBuffer room = {.dst = out.data(), .size = out.size(), .pos = used};
    const size_t pending = ZSTD_decompressStream(context.get(), &room, &in);
    if (ZSTD_isError(pending) != 0) Damaged("zstandard");
    used = room.pos;
    if (in.pos < in.size) continue;
    if (pending == 0) return out.substr(0, used);
    if (used < out.size()) Damaged("zstandard");
  }
}

}  // namespace cupel::iceberg
