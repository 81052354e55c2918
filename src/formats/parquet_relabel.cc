#include "formats/parquet_relabel.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "engine/parquet/buffer.h"
#include "engine/parquet/thrift.h"

namespace cupel::bronze {
namespace {

constexpr int kTailBytes = 8;  // The footer's length, and PAR1.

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
  cursor.TakeStruct([&](int id, Kind kind) {
    const char* start = cursor.rest().data();
    cursor.Skip(kind);
    // Later versions of the format may add fields, which DuckDB would pass over.
    if (id > 0 && std::cmp_less_equal(id, kLogicalType))
      element[id] = {kind, {start, cursor.rest().data()}};
  });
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

bool IsMapOfOnlyKeys(const Element& group, const Element& entries) {
  constexpr int kMap = 1;
  constexpr int kMapKeyValue = 2;
  constexpr uint64_t kRepetition = 3;
  constexpr int kRepeated = 2;
  const bool map = Has(group, kConvertedType, kMap) || (Has(group, kConvertedType, kMapKeyValue) &&
                                                        !Has(group, kRepetition, kRepeated));
  return map && Has(entries, kChildren, 1);
}

void MakeList(Element& group, Element& entries) {
  constexpr int kList = 3;
  group[kConvertedType] = Small(kList);
  group.erase(kLogicalType);
  entries.erase(kConvertedType);
  entries.erase(kLogicalType);
}

// Leaves the cursor at the schema's first element, and returns how many there are.
uint64_t FindSchema(parquet::ThriftReader& cursor) {
  for (Kind kind = cursor.TakeFieldHeader(); kind != Kind::kList; kind = cursor.TakeFieldHeader()) {
    cursor.Skip(kind);
  }
  return cursor.TakeListSize();
}

// Empty when the file does not end with one.
std::string FooterOf(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string tail(kTailBytes, '\0');
  file.seekg(-kTailBytes, std::ios::end).read(tail.data(), kTailBytes);
  const auto size = static_cast<std::streamoff>(parquet::Load<uint32_t>(tail.data()));
  if (!tail.ends_with("PAR1") || !file.seekg(-kTailBytes - size, std::ios::end)) return {};
  std::string footer(size, '\0');
  return file.read(footer.data(), size) ? footer : "";
}

std::string RelabelledFooter(std::string_view footer, const std::set<size_t>& elements) {
  parquet::ThriftReader cursor(footer);
  const uint64_t count = FindSchema(cursor);
  std::string result(footer.data(), cursor.rest().data());
  std::vector<Element> schema;
  for (size_t i = 0; i < count; ++i) {
    schema.push_back(TakeElement(cursor));
    if (elements.contains(i)) MakePlain(schema[i]);
    if (i > 0 && IsMapOfOnlyKeys(schema[i - 1], schema[i])) MakeList(schema[i - 1], schema[i]);
  }
  for (const Element& element : schema) Append(element, result);
  return result.append(cursor.rest());
}

}  // namespace

bool HasMapWithoutValues(const std::string& path) {
  const std::string footer = FooterOf(path);
  parquet::ThriftReader cursor(footer);
  try {
    Element before;
    for (uint64_t left = FindSchema(cursor); left > 0; --left) {
      Element element = TakeElement(cursor);
      if (IsMapOfOnlyKeys(before, element)) return true;
      before = std::move(element);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kData) throw;
  }
  return false;
}

void CopyRelabelled(const std::string& path, const std::set<size_t>& elements,
                    const std::string& copy) {
  std::error_code error;
  std::filesystem::copy_file(path, copy, error);
  std::filesystem::permissions(copy, std::filesystem::perms::owner_all, error);
  std::string footer = FooterOf(copy);
  if (footer.empty()) throw Error(ErrorKind::kIo, "cannot make a copy of it at " + copy);
  const std::streamoff size = std::ssize(footer);
  footer = RelabelledFooter(footer, elements);
  std::fstream file(copy, std::ios::in | std::ios::out | std::ios::binary);
  std::string tail = "....PAR1";
  parquet::Store(tail.data(), static_cast<uint32_t>(footer.size()));
  file.seekp(-kTailBytes - size, std::ios::end) << footer << tail << std::flush;
  // The footer may have become shorter.
  if (file) std::filesystem::resize_file(copy, file.tellp(), error);
  if (!file || error) throw Error(ErrorKind::kIo, "cannot write " + copy);
}

}  // namespace cupel::bronze
