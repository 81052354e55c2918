#include "engine/picker/chunk_reader.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/parquet/encoder.h"
#include "engine/parquet/thrift.h"

namespace cupel::parquet {
namespace {

constexpr int64_t kLargestPage = 64 << 20;
constexpr size_t kLargestPick = 256 << 20;

[[noreturn]] void Damaged() { throw Error(ErrorKind::kData, "a page of it is damaged"); }
[[noreturn]] void TooLarge() { throw Error(ErrorKind::kUnsupported, "its values are very large"); }

struct PageHeader {
  int64_t type = -1;
  int64_t size = -1;
  int64_t packed_size = -1;
  int64_t count = -1;
  int64_t encoding = -1;
};

// The numbers of fields are those of parquet.thrift.
PageHeader TakePageHeader(ThriftReader& in) {
  PageHeader header;
  in.TakeStruct([&](int id, Thrift::Kind /*kind*/) {
    if (id == 1) header.type = in.TakeInteger();
    if (id == 2) header.size = in.TakeInteger();
    if (id == 3) header.packed_size = in.TakeInteger();
    if (id != 5 && id != 7) return;
    in.TakeStruct([&](int part, Thrift::Kind /*kind*/) {
      if (part == 1) header.count = in.TakeInteger();
      if (part == 2) header.encoding = in.TakeInteger();
    });
  });
  if (header.size < 0 || header.count < 0 || header.count > INT32_MAX) Damaged();
  if (header.size > kLargestPage) TooLarge();
  return header;
}

std::vector<uint32_t> FindIndices(const HybridValues& indices, const std::vector<char>& wanted) {
  std::vector<uint32_t> found;
  indices.ForEach(
      [&found, marks = wanted.data(), size = wanted.size()](uint32_t place, uint32_t index) {
        if (index >= size) Damaged();
        if (marks[index] != 0) [[unlikely]] {
          found.push_back(uint32_t{place});
        }
      });
  return found;
}

// Adds the rows below `count` that are not among the ascending `rows`.
void AddOthers(const std::vector<uint32_t>& rows, uint32_t count, std::vector<uint32_t>& to) {
  auto next = rows.begin();
  for (uint32_t row = 0; row < count; ++row) {
    if (next != rows.end() && *next == row) {
      ++next;
    } else {
      to.push_back(row);
    }
  }
}

}  // namespace

void ChunkReader::Open(std::string_view bytes, PageCache::Key place, const StoredColumn& column,
                       uint32_t rows) {
  bytes_ = bytes;
  place_ = std::move(place);
  column_ = column;
  dictionary_.reset();
  pages_.assign(1, {});
  uint32_t first_row = 0;
  for (ThriftReader in(bytes); !in.rest().empty();) {
    const PageHeader header = TakePageHeader(in);
    const Page page{.frame = in.Take(header.packed_size),
                    .size = static_cast<size_t>(header.size),
                    .first_row = first_row,
                    .count = static_cast<uint32_t>(header.count),
                    .indexed = header.encoding == static_cast<int>(Encoding::kRleDictionary)};
    if (!page.indexed && header.encoding != static_cast<int>(Encoding::kPlain)) Damaged();
    if (header.type == static_cast<int>(PageType::kDictionary) && pages_.size() == 1) {
      pages_[0] = page;
    } else if (header.type == static_cast<int>(PageType::kData) && page.count <= rows - first_row) {
      pages_.push_back(page);
      first_row += page.count;
    } else {
      Damaged();
    }
  }
  if (first_row != rows) Damaged();
  bodies_.resize(std::max(bodies_.size(), pages_.size()));
}

std::string_view ChunkReader::Unpacked(size_t number) {
  Page& page = pages_[number];
  if (page.frame.empty()) Damaged();
  const std::span<char> body(bodies_[number].Room(page.size), page.size);
  const std::string_view view(body.data(), body.size());
  if (std::exchange(page.unpacked, true)) return view;
  const PageCache::Key key(place_.first, place_.second + (page.frame.data() - bytes_.data()));
  const bool costly = page.size > 2 * page.frame.size();
  if (costly && cache_.Read(key, body)) return view;
  zstd_.Unpack(page.frame, body);
  if (costly) cache_.Offer(key, view);
  return view;
}

const PlainValues& ChunkReader::Dictionary() {
  return dictionary_ ? *dictionary_ : dictionary_.emplace(Unpacked(0), column_, pages_[0].count);
}

ChunkReader::Contents ChunkReader::ContentsOf(size_t number) {
  const Page& page = pages_[number];
  ThriftReader in(Unpacked(number));
  Contents contents;
  uint32_t values = page.count;
  if (column_.optional) {
    const auto size = Load<uint32_t>(in.Take(sizeof(uint32_t)).data());
    const HybridValues levels(in.Take(size), 1, page.count);
    if (!levels.IsOneRunOf(1)) {
      std::vector<uint32_t>& rows = contents.rows.emplace(page.count);
      values = 0;
      levels.ForEach([&](uint32_t row, uint32_t level) {
        rows[values] = row;
        values += level;
      });
      rows.resize(values);
    }
  }
  if (values == 0) return contents;
  if (page.indexed) {
    const unsigned width = in.TakeByte();
    contents.indices.emplace(in.rest(), width, values);
  } else {
    contents.plain.emplace(in.rest(), column_, values);
  }
  return contents;
}

std::vector<uint32_t> ChunkReader::Find(const SoughtValues& sought) {
  std::vector<char> wanted(pages_[0].frame.empty() ? 0 : Dictionary().size());
  const std::vector<uint32_t> entries =
      wanted.empty() ? std::vector<uint32_t>() : Dictionary().Find(sought);
  for (const uint32_t entry : entries) wanted[entry] = 1;
  std::vector<uint32_t> rows;
  for (size_t number = 1; number < pages_.size(); ++number) {
    const Page& page = pages_[number];
    if (page.indexed && entries.empty() && !sought.with_null()) continue;
    const Contents contents = ContentsOf(number);
    std::vector<uint32_t> found;
    if (contents.plain) found = contents.plain->Find(sought);
    if (contents.indices) found = FindIndices(*contents.indices, wanted);
    if (contents.rows) {
      for (uint32_t& place : found) place = (*contents.rows)[place];
      if (sought.with_null()) AddOthers(*contents.rows, page.count, found);
      std::ranges::sort(found);
    }
    for (const uint32_t row : found) rows.push_back(page.first_row + row);
  }
  return rows;
}

PickedValues ChunkReader::Pick(std::span<const uint32_t> rows) {
  PickedValues picked;
  auto next = rows.begin();
  for (size_t number = 1; number < pages_.size(); ++number) {
    const Page& page = pages_[number];
    const auto end = std::lower_bound(next, rows.end(), page.first_row + page.count);
    if (next == end) continue;
    const Contents contents = ContentsOf(number);
    for (; next != end; ++next) {
      uint32_t place = *next - page.first_row;
      bool present = true;
      if (contents.rows) {
        const auto value = std::ranges::lower_bound(*contents.rows, place);
        present = value != contents.rows->end() && *value == place;
        place = static_cast<uint32_t>(value - contents.rows->begin());
      }
      picked.definitions.push_back(present ? 1 : 0);
      if (!present) continue;
      ++picked.count;
      if (contents.plain) picked.bytes.Append(contents.plain->At(place));
      if (contents.indices) picked.bytes.Append(Dictionary().At(contents.indices->At(place)));
      if (picked.bytes.size() > kLargestPick) TooLarge();
    }
  }
  return picked;
}

}  // namespace cupel::parquet
