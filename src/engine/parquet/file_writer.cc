#include "engine/parquet/file_writer.h"

#include <fmt/format.h>

#include "base/version.h"
#include "engine/parquet/statistics.h"
#include "engine/parquet/thrift.h"

namespace cupel::parquet {
namespace {

using Kind = Thrift::Kind;

constexpr std::string_view kMagic = "PAR1";
constexpr int kZstdCodec = 6;

// The struct ColumnChunk, for a row group that starts at `offset` in the file.
void WriteChunk(const Leaf& leaf, const ColumnChunk& chunk, int64_t offset, Buffer& out) {
  const bool dictionary = chunk.has_dictionary();
  const Encoding values = dictionary ? Encoding::kRleDictionary : Encoding::kPlain;
  Thrift column(out);
  Thrift meta = column.I64(2, 0).Struct(3);
  meta.I32(1, leaf.physical).List(2, Kind::kI32, dictionary ? 3 : 2);
  meta.Item(static_cast<int>(Encoding::kPlain)).Item(static_cast<int>(Encoding::kRle));
  if (dictionary) meta.Item(static_cast<int>(values));
  meta.List(3, Kind::kBinary, leaf.path.size());
  for (const std::string& name : leaf.path) meta.Item(name);
  meta.I32(4, kZstdCodec).I64(5, chunk.stats.values.value_or(0));
  meta.I64(6, chunk.uncompressed_size).I64(7, chunk.size).I64(9, offset + chunk.data_start);
  if (dictionary) meta.I64(11, offset + chunk.start);
  WriteStatistics(leaf, chunk.stats, meta.Struct(12));
  // Pages by encoding. They tell a reader that it may filter on the dictionary alone.
  meta.List(13, Kind::kStruct, dictionary ? 2 : 1);
  if (dictionary)
    Thrift(out).I32(1, PageType::kDictionary).I32(2, Encoding::kPlain).I32(3, 1).End();
  Thrift(out).I32(1, PageType::kData).I32(2, values).I32(3, chunk.data_pages).End();
  meta.End();
  column.End();
}

}  // namespace

FileWriter::FileWriter(FileSink& file_sink, const std::string& location, const Layout& layout)
    : layout_(layout), output_(file_sink.Create(location)), file_{.location = location} {
  Append(kMagic);
}

void FileWriter::Add(const RowGroup& group) {
  Thrift meta(groups_);
  meta.List(1, Kind::kStruct, group.chunks.size());
  size_t uncompressed_size = 0;
  for (size_t i = 0; i < group.chunks.size(); ++i) {
    const Leaf& leaf = layout_.leaves[i];
    const ColumnChunk& chunk = group.chunks[i];
    WriteChunk(leaf, chunk, file_.bytes, groups_);
    uncompressed_size += chunk.uncompressed_size;
    if (leaf.max_repetition == 0) Merge(chunk.stats, file_.stats[leaf.field_id]);
  }
  meta.I64(2, uncompressed_size).I64(3, group.rows);
  meta.I64(5, file_.bytes).I64(6, group.bytes.size()).End();
  ++group_count_;
  file_.rows += group.rows;
  Append(group.bytes.view());
}

DataFile FileWriter::Close() {
  Buffer footer;
  Thrift meta(footer);
  meta.I32(1, 1).List(2, Kind::kStruct, layout_.element_count);
  footer.Append(layout_.elements);
  meta.I64(3, file_.rows).List(4, Kind::kStruct, group_count_);
  footer.Append(groups_.view());
  // Some readers trust the bounds of text only when this has the form they know.
  meta.Binary(6, fmt::format("cupel version {} {}", Version(), Seal::kBlank));
  meta.List(7, Kind::kStruct, layout_.leaves.size());
  for (size_t i = 0; i < layout_.leaves.size(); ++i) {
    Thrift order(footer);
    order.Struct(1).End();  // Bounds follow the order of the column's type.
    order.End();
  }
  meta.End();
  footer.Put(static_cast<uint32_t>(footer.size()));
  footer.Append(kMagic);
  seal_.Close({footer.data(), footer.size()});
  Append(footer.view());
  output_->Close();
  return std::move(file_);
}

void FileWriter::Append(std::string_view bytes) {
  seal_.Add(bytes);
  output_->Append(bytes);
  file_.bytes += std::ssize(bytes);
}

}  // namespace cupel::parquet
