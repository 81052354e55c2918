#include "table/iceberg/avro_container.h"

#include "base/compression.h"
#include "base/error.h"

namespace cupel::avro {
namespace {

constexpr std::string_view kMagic = "Obj\x01";
// The marker lets a reader start in the middle of a file. Ours have one block, so any will do.
constexpr std::string_view kMarker =
    "\xC5\x0F\x9E\x31\x7B\xA4\x52\xD8\x6C\x13\xE7\x88\x2A\xF0\x45\xBD";

std::string UnpackBlock(const std::string& codec, std::string_view bytes) {
  if (codec == "null") return std::string(bytes);
  if (codec == "deflate") return Unpack(Codec::kDeflate, bytes);
  if (codec == "snappy") return Unsnappy(bytes);
  if (codec == "zstandard") return Unpack(Codec::kZstd, bytes);
  throw Error(ErrorKind::kUnsupported, "it uses the Avro codec " + codec + ", which is not read");
}

}  // namespace

std::string FormatContainer(std::string_view schema, Header header, std::string_view records,
                            int64_t count) {
  header["avro.schema"] = schema;
  header["avro.codec"] = "deflate";
  Encoder out;
  out.Fixed(kMagic);
  out.Array(header, [&](const auto& entry) {
    out.Bytes(entry.first);
    out.Bytes(entry.second);
  });
  out.Fixed(kMarker);
  if (count > 0) {
    out.Long(count);
    out.Bytes(Deflate(records));
    out.Fixed(kMarker);
  }
  return out.bytes();
}

Container::Container(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) throw Error(ErrorKind::kData, "it is not an Avro file");
  Decoder in(bytes.substr(kMagic.size()));
  while (int64_t count = in.Block()) {
    while (count-- > 0) {
      const std::string key(in.Bytes());
      header_[key] = in.Bytes();
    }
  }
  if (!header_.contains("avro.schema")) throw Error(ErrorKind::kData, "it has no Avro schema");
  header_.emplace("avro.codec", "null");
  marker_ = in.Take(kMarker.size());
  blocks_ = bytes.substr(bytes.size() - in.left());
}

void Container::ForEach(const std::function<void(Decoder&, const Node&)>& read) const {
  const Node schema = ParseSchema(header_.at("avro.schema"));
  for (Decoder in(blocks_); in.left() > 0;) {
    const int64_t count = in.Long();
    const std::string block = UnpackBlock(header_.at("avro.codec"), in.Bytes());
    if (in.Take(kMarker.size()) != marker_ || static_cast<uint64_t>(count) > block.size()) {
      throw Error(ErrorKind::kData, "one of its blocks is damaged");
    }
    Decoder records(block);
    for (int64_t i = 0; i < count; ++i) read(records, schema);
    if (records.left() > 0) throw Error(ErrorKind::kData, "a block holds more than its records");
  }
}

}  // namespace cupel::avro
