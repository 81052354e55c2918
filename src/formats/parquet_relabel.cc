#include "formats/parquet_relabel.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "engine/parquet/buffer.h"
#include "engine/parquet/thrift.h"

namespace cupel::bronze {
namespace {

using Kind = parquet::Thrift::Kind;

// The fields of parquet.thrift's SchemaElement, by id, as they are encoded.
struct Encoded {
  Kind kind = Kind::kStop;
  std::string bytes;
};
using Element = std::map<uint64_t, Encoded>;

constexpr uint64_t kType = 1;
constexpr uint64_t kTypeLength = 2;
constexpr uint64_t kChildren = 5;
constexpr uint64_t kConvertedType = 6;
constexpr uint64_t kLogicalType = 10;

// A small number is one byte, of twice its value.
Encoded Small(int value) { return {Kind::kI32, std::string(1, static_cast<char>(2 * value))}; }

bool Has(const Element& element, uint64_t id, int value) {
  return element.contains(id) && element.at(id).bytes == Small(value).bytes;
}

Element TakeElement(parquet::ThriftReader& cursor) {
  Element element;
  uint64_t id = 0;
  for (unsigned header = cursor.TakeByte(); header != 0; header = cursor.TakeByte()) {
    id = header >> 4 == 0 ? cursor.TakeVarint() / 2 : id + (header >> 4);
    const auto kind = static_cast<Kind>(header & 0xF);
    const char* start = cursor.rest().data();
    cursor.Skip(kind);
    // Later versions of the format may add fields, which DuckDB would pass over.
    if (id > 0 && id <= kLogicalType) element[id] = {kind, {start, cursor.rest().data()}};
  }
  return element;
}

void Append(const Element& element, std::string& footer) {
  uint64_t last = 0;
  for (const auto& [id, field] : element) {
    footer += static_cast<char>(((id - last) << 4) | static_cast<unsigned>(field.kind));
    footer += field.bytes;
    last = id;
  }
  footer += '\0';
}

void MakePlain(Element& element) {
  constexpr int kInt96 = 3;
  constexpr int kByteArray = 6;
  constexpr int kFixedLength = 7;
  if (Has(element, kType, kInt96)) {
    element[kType] = Small(kFixedLength);
    element[kTypeLength] = Small(12);
  } else if (Has(element, kType, kByteArray)) {
    element.erase(kLogicalType);
  } else if (element.contains(kLogicalType)) {
    // TIMESTAMP(isAdjustedToUTC, NANOS), from true to false.
    std::string& logical = element[kLogicalType].bytes;
    logical = ReplaceAll(logical, "\x8c\x11\x1c\x3c", "\x8c\x12\x1c\x3c");
  }
}

void MakeListIfOnlyKeys(Element& group, Element& entries) {
  constexpr int kMap = 1;
  constexpr int kMapKeyValue = 2;
  constexpr int kList = 3;
  constexpr uint64_t kRepetition = 3;
  constexpr int kRepeated = 2;
  const bool map = Has(group, kConvertedType, kMap) || (Has(group, kConvertedType, kMapKeyValue) &&
                                                        !Has(group, kRepetition, kRepeated));
  if (!map || !Has(entries, kChildren, 1)) return;
  group[kConvertedType] = Small(kList);
  group.erase(kLogicalType);
  entries.erase(kConvertedType);
  entries.erase(kLogicalType);
}

std::string RelabelledFooter(std::string_view footer, const std::set<size_t>& elements) {
  parquet::ThriftReader cursor(footer);
  for (Kind kind = cursor.TakeFieldHeader(); kind != Kind::kList; kind = cursor.TakeFieldHeader()) {
    cursor.Skip(kind);
  }
  const uint64_t count = cursor.TakeListSize();
  std::string result(footer.data(), cursor.rest().data());
  std::vector<Element> schema;
  for (size_t i = 0; i < count; ++i) {
    schema.push_back(TakeElement(cursor));
    if (elements.contains(i)) MakePlain(schema[i]);
    if (i > 0) MakeListIfOnlyKeys(schema[i - 1], schema[i]);
  }
  for (const Element& element : schema) Append(element, result);
  return result.append(cursor.rest());
}

}  // namespace

void CopyRelabelled(const std::string& path, const std::set<size_t>& elements,
                    const std::string& copy) {
  constexpr int kTailBytes = 8;  // The footer's length, and PAR1.
  std::error_code error;
  std::filesystem::copy_file(path, copy, error);
  std::filesystem::permissions(copy, std::filesystem::perms::owner_all, error);
  std::fstream file(copy, std::ios::in | std::ios::out | std::ios::binary);
  std::string tail(kTailBytes, '\0');
  file.seekg(-kTailBytes, std::ios::end).read(tail.data(), kTailBytes);
  const auto size = static_cast<std::streamoff>(parquet::Load<uint32_t>(tail.data()));
  std::string footer(size, '\0');
  if (!file.seekg(-kTailBytes - size, std::ios::end).read(footer.data(), size)) {
    throw Error(ErrorKind::kIo, "cannot make a copy of it at " + copy);
  }
  footer = RelabelledFooter(footer, elements);
  parquet::Store(tail.data(), static_cast<uint32_t>(footer.size()));
  file.seekp(-kTailBytes - size, std::ios::end) << footer << tail << std::flush;
  // The footer may have become shorter.
  if (file) std::filesystem::resize_file(copy, file.tellp(), error);
  if (!file || error) throw Error(ErrorKind::kIo, "cannot write " + copy);
}

}  // namespace cupel::bronze
