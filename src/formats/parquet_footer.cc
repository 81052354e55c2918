#include "formats/parquet_footer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/duckdb/file_layout.h"
#include "formats/limits.h"

namespace cupel::bronze {
namespace {

using Leaf = ParquetFooter::Leaf;

constexpr int kMaxDecimalDigits = 38;

bool Contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

Leaf DescribeLeaf(const std::string& physical, const std::string& converted,
                  const std::string& logical) {
  Leaf leaf;
  leaf.null_type = logical.starts_with("NullType");
  const bool timestamp = logical.starts_with("TimestampType");
  leaf.zoned = timestamp && Contains(logical, "isAdjustedToUTC=1");

  if (timestamp) {
    leaf.standard = Contains(logical, "MicroSeconds");
  } else if (converted.empty()) {
    leaf.standard = logical.empty() && physical != "INT96" && physical != "FIXED_LEN_BYTE_ARRAY";
  } else if (converted == "DECIMAL") {
    leaf.standard = physical != "BYTE_ARRAY";
  } else {
    leaf.standard = HasName({"UTF8", "DATE", "INT_32", "INT_64"}, converted);
  }
  return leaf;
}

// DuckDB would round it to a double.
[[noreturn]] void RefuseWideDecimal(const std::string& name) {
  throw Error(ErrorKind::kData,
              fmt::format("\"{}\" is a decimal of more than {} digits", name, kMaxDecimalDigits),
              "have it exported as text, or with fewer digits");
}

// Its first version marks geometry outside the schema.
bool IsGeoParquet(duck::Session& session, const std::string& file) {
  return !session
              .Query(fmt::format("SELECT 1 FROM parquet_kv_metadata({}) WHERE key = 'geo'", file))
              .empty();
}

// A group of the schema whose children are still to come.
struct OpenGroup {
  int64_t unread = 0;
  std::string kind;  // LIST, MAP, the name of the repeated group in either, or empty for a struct.
};

// Whether an element is where and what Iceberg has it, so that every engine finds it by name.
bool IsInPlace(const OpenGroup& parent, const std::string& name, const std::string& repetition,
               int64_t children) {
  const bool repeated = repetition == "REPEATED";
  if (parent.kind == "LIST") return repeated && name == "list" && children == 1;
  if (parent.kind == "MAP") return repeated && name == "key_value" && children == 2;
  if (parent.kind == "list") return !repeated && name == "element";
  if (parent.kind != "key_value") return !repeated;
  return parent.unread == 2 ? name == "key" && repetition == "REQUIRED" && children == 0
                            : name == "value" && !repeated;
}

void ReadSchema(duck::Session& session, const std::string& file, ParquetFooter& footer) {
  const Rows elements = session.Query(fmt::format(
      "SELECT name, num_children, type, converted_type, logical_type, field_id, repetition_type, "
      "precision FROM parquet_schema({})",
      file));
  bool has_bytes = false;
  std::vector<OpenGroup> open = {{elements.Integer(0, 1)}};
  for (size_t row = 1; row < elements.size(); ++row) {
    while (open.size() > 1 && open.back().unread == 0) open.pop_back();
    const std::string name = elements.Text(row, 0);
    const int64_t children = elements.Integer(row, 1);
    const bool repeated = elements.Text(row, 6) == "REPEATED";
    if (open.size() == 1) {
      footer.names.push_back(name);
      footer.first_leaves.push_back(footer.leaves.size());
    }
    if (elements.cells[row][5] || !IsInPlace(open.back(), name, elements.Text(row, 6), children)) {
      footer.portable = false;
    }
    --open.back().unread;

    if (children > 0) {
      open.push_back({children, repeated ? name : elements.Text(row, 3)});
      const bool annotated = !elements.Text(row, 3).empty() || !elements.Text(row, 4).empty();
      if (!repeated && annotated && (children > 1 || !HasName({"LIST", "MAP"}, open.back().kind))) {
        footer.portable = false;
      }
      // A list takes two levels in Parquet.
      if (open.size() > size_t{2} * kMaxNesting) RefuseDeepNesting();
      continue;
    }
    Leaf leaf = DescribeLeaf(elements.Text(row, 2), elements.Text(row, 3), elements.Text(row, 4));
    leaf.int96 = elements.Text(row, 2) == "INT96" && open.size() == 1 && !repeated;
    if (leaf.int96 || (leaf.zoned && Contains(elements.Text(row, 4), "NanoSeconds"))) {
      footer.to_relabel.insert(row);
    }
    if (elements.Text(row, 4).starts_with("Geo")) {
      footer.to_relabel.insert(row);
      footer.geometry = true;
    }
    has_bytes =
        has_bytes || (elements.Text(row, 2) == "BYTE_ARRAY" && elements.Text(row, 3).empty());
    if (elements.Integer(row, 7) > kMaxDecimalDigits) RefuseWideDecimal(elements.Text(row, 0));
    footer.leaves.push_back(leaf);
  }
  if (has_bytes && !footer.geometry) footer.geometry = IsGeoParquet(session, file);
  if (footer.geometry) footer.portable = false;
}

// The footer's bounds come as text, in the column's own type.
std::optional<int64_t> BoundAsInteger(const std::string& physical, const std::string& text) {
  if (physical != "INT32" && physical != "INT64") return std::nullopt;
  if (const std::optional<int64_t> number = ParseInteger(text)) return number;
  const std::optional<Micros> time = ParseTimestamp(text);
  if (!time) return std::nullopt;
  return physical == "INT32" ? FloorDivide(*time, kDay) : *time;
}

// Spark's Iceberg reader has long failed on these. RLE is listed for a column's levels too, so it
// is the booleans' own encoding only where PLAIN is absent.
bool EveryEngineDecodes(const std::string& physical, const std::string& encodings) {
  return !Contains(encodings, "BYTE_STREAM_SPLIT") && !Contains(encodings, "DELTA_") &&
         (physical != "BOOLEAN" || Contains(encodings, "PLAIN"));
}

int64_t Sum(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw Error(ErrorKind::kData, "its footer is damaged");
  return sum;
}

void RefuseUnreadable(const std::string& column, const std::string& physical,
                      const std::string& codec, const std::string& encodings) {
  if (codec == "LZ4" || codec == "LZO") {
    throw Error(ErrorKind::kData,
                fmt::format("column \"{}\" is packed with the legacy codec {}", column, codec),
                "save it with zstd, snappy or LZ4_RAW, as pyarrow.parquet.write_table does");
  }
  if (Contains(encodings, "BYTE_STREAM_SPLIT") && physical != "FLOAT" && physical != "DOUBLE") {
    throw Error(ErrorKind::kData,
                fmt::format("column \"{}\" is encoded as BYTE_STREAM_SPLIT, which is read only for "
                            "floats and doubles",
                            column),
                "save it without that encoding, as pyarrow.parquet.write_table does by default");
  }
}

// What the row groups say of one leaf.
struct ChunkTotals {
  int64_t rows = 0;
  std::optional<int64_t> nulls = 0;
  bool bounded = true;
  int64_t lower = INT64_MAX;
  int64_t upper = INT64_MIN;
};

// They are summed here, as planning the SQL for that takes longer than reading a small file.
void ReadColumnChunks(duck::Session& session, const std::string& file, ParquetFooter& footer) {
  const Rows chunks = session.Query(fmt::format(
      "SELECT column_id, row_group_num_rows, compression, encodings, stats_null_count, num_values, "
      "type, stats_min_value, stats_max_value, path_in_schema FROM parquet_metadata({})",
      file));
  std::map<int64_t, ChunkTotals> totals;
  for (size_t row = 0; row < chunks.size(); ++row) {
    if (chunks.Integer(row, 5) > 0) {
      RefuseUnreadable(ReplaceAll(chunks.Text(row, 9), ", ", "."), chunks.Text(row, 6),
                       chunks.Text(row, 2), chunks.Text(row, 3));
    }
    ChunkTotals& total = totals[chunks.Integer(row, 0)];
    if (!HasName({"UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD"}, chunks.Text(row, 2)) ||
        !EveryEngineDecodes(chunks.Text(row, 6), chunks.Text(row, 3))) {
      footer.portable = false;
    }
    total.rows = Sum(total.rows, chunks.Integer(row, 1));
    const std::optional<int64_t> nulls = ParseInteger(chunks.Text(row, 4));
    total.nulls = nulls && total.nulls ? std::optional(Sum(*total.nulls, *nulls)) : std::nullopt;
    const std::optional<int64_t> low = BoundAsInteger(chunks.Text(row, 6), chunks.Text(row, 7));
    const std::optional<int64_t> high = BoundAsInteger(chunks.Text(row, 6), chunks.Text(row, 8));
    if (low && high && *low <= *high) {
      total.lower = std::min(total.lower, *low);
      total.upper = std::max(total.upper, *high);
    } else if (nulls != chunks.Integer(row, 5)) {
      total.bounded = false;
    }
  }
  for (const auto& [column, total] : totals) {
    Leaf& leaf = footer.leaves.at(column);
    footer.rows = total.rows;
    leaf.nulls = total.nulls;
    if (!total.bounded || total.lower > total.upper) continue;
    leaf.lower = total.lower;
    leaf.upper = total.upper;
  }
}

}  // namespace

ParquetFooter ReadParquetFooter(duck::Session& session, const std::string& path) {
  const std::string file = duck::FileListSql({path});
  ParquetFooter footer;
  ReadSchema(session, file, footer);
  ReadColumnChunks(session, file, footer);
  return footer;
}

}  // namespace cupel::bronze
