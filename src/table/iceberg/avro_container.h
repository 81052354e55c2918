// Avro's object container file: a header with the schema, then compressed blocks of records.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "table/iceberg/avro.h"

namespace cupel::avro {

using Header = std::map<std::string, std::string>;

// `records` holds `count` encoded records. Equal input gives equal bytes.
std::string FormatContainer(std::string_view schema, Header header, std::string_view records,
                            int64_t count);

// Reads the codecs null, deflate, snappy and zstandard, and throws kUnsupported for another.
class Container {
 public:
  // `bytes` must outlive this.
  explicit Container(std::string_view bytes);

  const Header& header() const { return header_; }
  // `read` must take exactly one record of the given type from the decoder.
  void ForEach(const std::function<void(Decoder&, const Node&)>& read) const;

 private:
  Header header_;
  std::string_view marker_;
  std::string_view blocks_;
};

}  // namespace cupel::avro
