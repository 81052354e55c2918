#include "table/delta/deletion_vector.h"

#include <fmt/format.h>
#include <roaring/roaring64.h>
#include <zlib.h>

#include <charconv>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/ids.h"
#include "base/text.h"
#include "storage/location.h"
#include "table/value.h"

namespace cupel::delta {
namespace {

namespace roaring = ::roaring::api;

constexpr std::string_view kMagic = "\xD1\xD3\x39\x64";  // 1681511377, little-endian.
constexpr char kFileFormat = 1;
constexpr std::string_view kNamePrefix = "deletion_vector_";
constexpr std::string_view kZ85 =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
constexpr size_t kEncodedUuidSize = 20;
constexpr int64_t kMaxRows = int64_t{1} << 28;  // Each takes eight bytes once it is read.

using Bitmap = std::unique_ptr<roaring::roaring64_bitmap_t, void (*)(roaring::roaring64_bitmap_t*)>;

[[noreturn]] void Damaged(const std::string& cause) { throw Error(ErrorKind::kData, cause); }

std::string BigEndian(uint32_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16),
          static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string Checksum(std::string_view bytes) {
  return BigEndian(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

// REQUIRES: the size is a multiple of four.
std::string EncodeZ85(std::string_view bytes) {
  std::string text;
  for (; !bytes.empty(); bytes.remove_prefix(4)) {
    uint32_t word = 0;
    for (const char byte : bytes.substr(0, 4)) word = (word << 8) | static_cast<uint8_t>(byte);
    for (uint32_t unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85) text += kZ85[word / unit % 85];
  }
  return text;
}

std::string DecodeZ85(std::string_view text) {
  if (text.size() % 5 != 0) Damaged("its Z85 text is cut short");
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    uint32_t word = 0;
    for (const char c : text.substr(0, 5)) {
      const size_t digit = kZ85.find(c);
      if (digit == std::string_view::npos) Damaged("its text is not Z85");
      word = (word * 85) + static_cast<uint32_t>(digit);
    }
    bytes += BigEndian(word);
  }
  return bytes;
}

std::string FileName(const std::string& uuid) {
  return fmt::format("{}{}.bin", kNamePrefix, FormatValue(uuid, {.id = TypeId::kUuid}));
}

std::string FormatBitmap(const std::vector<int64_t>& rows) {
  const Bitmap bitmap(roaring::roaring64_bitmap_create(), roaring::roaring64_bitmap_free);
  roaring::roaring64_bitmap_add_many(bitmap.get(), rows.size(),
                                     reinterpret_cast<const uint64_t*>(rows.data()));
  roaring::roaring64_bitmap_run_optimize(bitmap.get());
  std::string bytes(kMagic);
  bytes.resize(kMagic.size() + roaring::roaring64_bitmap_portable_size_in_bytes(bitmap.get()));
  roaring::roaring64_bitmap_portable_serialize(bitmap.get(), bytes.data() + kMagic.size());
  return bytes;
}

std::string StoredBitmap(const DeletionVector& vector, const std::string& location,
                         Storage& storage) {
  const int64_t offset = vector.offset.value_or(1);
  if (offset < 0 || offset > INT32_MAX) Damaged("its offset is out of range");
  const auto size = static_cast<uint32_t>(vector.bytes);
  const std::string framed = storage.ReadRange(location, offset, vector.bytes + 8);
  if (std::ssize(framed) != vector.bytes + 8 || !framed.starts_with(BigEndian(size))) {
    Damaged("it is not of the size that the log gives");
  }
  std::string bitmap = framed.substr(4, size);
  if (!framed.ends_with(Checksum(bitmap))) Damaged("its checksum is wrong");
  return bitmap;
}

}  // namespace

VectorFile::VectorFile(int64_t version)
    : uuid_(BigEndian(static_cast<uint32_t>(version)) + RandomBytes(12)), bytes_(1, kFileFormat) {}

DeletionVector VectorFile::Add(const std::vector<int64_t>& rows) {
  const std::string bitmap = FormatBitmap(rows);
  DeletionVector vector{.storage_type = "u",
                        .path_or_inline = EncodeZ85(uuid_),
                        .offset = std::ssize(bytes_),
                        .bytes = std::ssize(bitmap),
                        .cardinality = std::ssize(rows)};
  bytes_ += BigEndian(static_cast<uint32_t>(bitmap.size())) + bitmap + Checksum(bitmap);
  return vector;
}

void VectorFile::Write(const std::string& table_location, Storage& storage) const {
  if (bytes_.size() > 1) storage.Replace(JoinLocation(table_location, FileName(uuid_)), bytes_);
}

std::optional<int64_t> VectorFile::VersionOf(std::string_view location) {
  const std::string name = NameOf(location);
  if (!name.starts_with(kNamePrefix) || name.size() != FileName(std::string(16, 0)).size())
    return {};
  const char* digits = name.data() + kNamePrefix.size();
  uint32_t version = 0;
  if (std::from_chars(digits, digits + 8, version, 16).ptr != digits + 8) return {};
  return version;
}

std::optional<std::string> VectorLocation(const DeletionVector& vector,
                                          const std::string& table_location) {
  const std::string_view text = vector.path_or_inline;
  if (vector.storage_type == "i") return std::nullopt;
  if (vector.storage_type == "p") return LocationOfPath(table_location, text);
  if (vector.storage_type != "u") {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("deletion vectors of storage type \"{}\" are not supported",
                            vector.storage_type));
  }
  if (text.size() < kEncodedUuidSize) Damaged("the name of a deletion vector is cut short");
  const std::string_view prefix = text.substr(0, text.size() - kEncodedUuidSize);
  return JoinLocation(prefix.empty() ? table_location : JoinLocation(table_location, prefix),
                      FileName(DecodeZ85(text.substr(prefix.size()))));
}

std::vector<int64_t> ParseBitmap(std::string_view bytes, int64_t cardinality) {
  if (!bytes.starts_with(kMagic)) Damaged("it does not start with the magic number");
  bytes.remove_prefix(kMagic.size());
  const Bitmap bitmap(
      roaring::roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()),
      roaring::roaring64_bitmap_free);
  if (!bitmap || !roaring::roaring64_bitmap_internal_validate(bitmap.get(), nullptr)) {
    Damaged("it is not a Roaring bitmap");
  }
  if (std::cmp_not_equal(roaring::roaring64_bitmap_get_cardinality(bitmap.get()), cardinality)) {
    Damaged("it does not hold as many rows as the log says");
  }
  if (cardinality > kMaxRows) {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("a deletion vector of {} is too large", Counted(cardinality, "row")),
                "compact the table with the engine that wrote it");
  }
  std::vector<int64_t> rows(cardinality);
  roaring::roaring64_bitmap_to_uint64_array(bitmap.get(), reinterpret_cast<uint64_t*>(rows.data()));
  if (!rows.empty() && (rows.back() < 0 || rows.back() >= int64_t{1} << 40)) {
    Damaged("it names a row that no file can have");
  }
  return rows;
}

std::vector<int64_t> ReadVector(const DeletionVector& vector, const std::string& table_location,
                                Storage& storage) {
  const std::optional<std::string> location = VectorLocation(vector, table_location);
  try {
    if (vector.bytes < 0 || vector.bytes > INT32_MAX) Damaged("its size is out of range");
    return ParseBitmap(location ? StoredBitmap(vector, *location, storage)
                                : DecodeZ85(vector.path_or_inline).substr(0, vector.bytes),
                       vector.cardinality);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kData) throw;
    Damaged(fmt::format("a deletion vector in {} is damaged: {}",
                        WithoutSecrets(location.value_or(table_location)), error.what()));
  }
}

}  // namespace cupel::delta
