// The numbers of fields are those of parquet.thrift.
#include "engine/picker/footer.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "engine/parquet/thrift.h"

namespace cupel::parquet {
namespace {

using Kind = Thrift::Kind;

constexpr size_t kTailBytes = 8;  // The footer's size, then the magic number.
constexpr int64_t kMostGroupRows = 1 << 22;

[[noreturn]] void Damaged() { throw Error(ErrorKind::kData, "its footer is damaged"); }

struct Element {
  int64_t id = 0;
  int64_t repetition = 0;
  int64_t children = 0;
  std::string type;  // All that it says of its type, as that is encoded.
};

Element TakeElement(ThriftReader& in) {
  Element element;
  in.TakeStruct([&](int id, Kind kind) {
    if (id == 3) {
      element.repetition = in.TakeInteger();
    } else if (id == 5) {
      element.children = in.TakeInteger();
    } else if (id == 9) {
      element.id = in.TakeInteger();
    } else if (id != 4) {
      const char* start = in.rest().data();
      in.Skip(kind);
      element.type += static_cast<char>(id);
      element.type.append(start, in.rest().data());
    }
  });
  if (element.children < 0 || std::cmp_greater(element.children, in.rest().size())) Damaged();
  return element;
}

void TakeBounds(ThriftReader& in, StoredChunk& chunk) {
  in.TakeStruct([&](int id, Kind /*kind*/) {
    if (id != 5 && id != 6) return;
    const std::string_view bytes = in.TakeBinary();
    int64_t& bound = id == 5 ? chunk.most : chunk.least;
    if (bytes.size() == sizeof(int32_t)) bound = Load<int32_t>(bytes.data());
    if (bytes.size() == sizeof(int64_t)) bound = Load<int64_t>(bytes.data());
  });
}

StoredChunk TakeChunkMetadata(ThriftReader& in) {
  StoredChunk chunk;
  bool integers = false;
  in.TakeStruct([&](int id, Kind /*kind*/) {
    if (id == 1) {
      const int64_t physical = in.TakeInteger();
      integers = physical == static_cast<int>(Physical::kInt32) ||
                 physical == static_cast<int>(Physical::kInt64);
    }
    if (id == 7) chunk.size = in.TakeInteger();
    // The dictionary's place comes later in the footer, and earlier in the file.
    if (id == 9 || id == 11) chunk.start = in.TakeInteger();
    if (id == 12 && integers) TakeBounds(in, chunk);
  });
  if (chunk.start < 0 || chunk.size < 0) Damaged();
  return chunk;
}

StoredGroup TakeGroup(ThriftReader& in) {
  StoredGroup group;
  in.TakeStruct([&](int id, Kind /*kind*/) {
    if (id == 3) {
      const int64_t rows = in.TakeInteger();
      if (rows < 0 || rows > kMostGroupRows) Damaged();
      group.rows = static_cast<uint32_t>(rows);
    }
    if (id != 1) return;
    for (uint64_t left = in.TakeListSize(); left > 0; --left) {
      StoredChunk& chunk = group.chunks.emplace_back();
      in.TakeStruct([&](int part, Kind /*kind*/) {
        if (part == 3) chunk = TakeChunkMetadata(in);
      });
    }
  });
  return group;
}

}  // namespace

Footer::Footer(std::string_view bytes) {
  ThriftReader in(bytes);
  std::vector<Element> elements;
  std::string_view writer;
  in.TakeStruct([&](int id, Kind /*kind*/) {
    if (id == 6) writer = in.TakeBinary();
    if (id != 2 && id != 4) return;
    for (uint64_t left = in.TakeListSize(); left > 0; --left) {
      if (id == 2) elements.push_back(TakeElement(in));
      if (id == 4) groups_.push_back(TakeGroup(in));
    }
  });
  if (!writer.starts_with("cupel version ")) {
    throw Error(ErrorKind::kUnsupported, "another program wrote it");
  }
  size_t leaves = 0;
  int64_t within = 0;  // Elements still to come of a nested column.
  for (size_t i = 1; i < elements.size(); ++i) {
    Element& element = elements[i];
    if (within > 0) {
      --within;
    } else if (element.children == 0) {
      columns_[element.id] = {leaves, element.repetition == 1, std::move(element.type)};
    }
    within += element.children;
    if (element.children == 0) ++leaves;
  }
  int64_t rows = 0;
  for (StoredGroup& group : groups_) {
    if (group.chunks.size() != leaves) Damaged();
    group.first_row = rows;
    rows += group.rows;
  }
}

Footer Footer::Of(const LocalFile& file) {
  std::array<char, kTailBytes> tail{};
  if (file.size() < kTailBytes) Damaged();
  file.Read(file.size() - kTailBytes, tail);
  const size_t size = Load<uint32_t>(tail.data());
  if (std::string_view(tail.end() - 4, tail.end()) != "PAR1" || size > file.size() - kTailBytes) {
    Damaged();
  }
  std::string bytes(size, '\0');
  file.Read(file.size() - kTailBytes - size, bytes);
  return Footer(bytes);
}

std::optional<StoredColumn> Footer::Find(const Field& field) const {
  const auto column = columns_.find(field.id);
  if (column == columns_.end() || field.type.nested()) return std::nullopt;
  const Layout layout(Schema{.fields = {field}});
  ThriftReader elements(layout.elements);
  TakeElement(elements);  // The root.
  if (TakeElement(elements).type != column->second.type) return std::nullopt;
  const Leaf& leaf = layout.leaves.at(0);
  return StoredColumn{column->second.leaf, column->second.optional, leaf.physical, leaf.width};
}

}  // namespace cupel::parquet
