// The codecs of Avro blocks and metadata files. Damaged bytes throw kData, and so do bytes that
// would grow past any size that metadata has.
#pragma once

#include <string>
#include <string_view>

namespace cupel::iceberg {

std::string Deflate(std::string_view bytes);  // Raw, without a header.
std::string Inflate(std::string_view bytes);
std::string Gunzip(std::string_view bytes);
std::string Unsnappy(std::string_view bytes);  // As Avro frames it, with a CRC-32 at the end.
std::string Unzstd(std::string_view bytes);

}  // namespace cupel::iceberg
