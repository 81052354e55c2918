#include "pipeline/bronze/read/parquet_footer.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/duckdb/file_layout.h"
#include "pipeline/bronze/read/limits.h"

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

void ReadSchema(duck::Session& session, const std::string& file, ParquetFooter& footer) {
  const Rows elements = session.Query(fmt::format(
      "SELECT name, num_children, type, converted_type, logical_type, field_id, repetition_type, "
      "precision FROM parquet_schema({})",
      file));
  std::vector<int64_t> unread = {elements.Integer(0, 1)};  // Children of each open group.
  for (size_t row = 1; row < elements.size(); ++row) {
    while (unread.size() > 1 && unread.back() == 0) unread.pop_back();
    if (unread.size() == 1) footer.names.push_back(elements.Text(row, 0));
    --unread.back();
    if (elements.cells[row][5]) footer.portable = false;

    if (const int64_t children = elements.Integer(row, 1); children > 0) {
      unread.push_back(children);
      // A list takes two levels in Parquet.
      if (unread.size() > size_t{2} * kMaxNesting) RefuseDeepNesting();
      continue;
    }
    Leaf leaf = DescribeLeaf(elements.Text(row, 2), elements.Text(row, 3), elements.Text(row, 4));
    if (unread.size() > 1 || elements.Text(row, 6) == "REPEATED") leaf.standard = false;
    leaf.int96 = elements.Text(row, 2) == "INT96" && unread.size() == 1 &&
                 elements.Text(row, 6) != "REPEATED";
    if (leaf.int96 || (leaf.zoned && Contains(elements.Text(row, 4), "NanoSeconds"))) {
      footer.fine_timestamps.insert(row);
    }
    if (elements.Integer(row, 7) > kMaxDecimalDigits) RefuseWideDecimal(elements.Text(row, 0));
    footer.leaves.push_back(leaf);
  }
}

// The footer's bounds come as text, in the column's own type.
std::string BoundAsInteger(const std::string& bound) {
  return fmt::format(
      "CASE WHEN type NOT IN ('INT32', 'INT64') THEN NULL "
      "WHEN regexp_full_match({0}, '-?\\d+') THEN TRY_CAST({0} AS BIGINT) "
      "WHEN type = 'INT32' THEN TRY_CAST({0} AS DATE) - DATE '1970-01-01' "
      "ELSE epoch_us(TRY_CAST({0} AS TIMESTAMP)) END",
      bound);
}

void ReadColumnChunks(duck::Session& session, const std::string& file, ParquetFooter& footer) {
  const Rows chunks = session.Query(fmt::format(
      R"(SELECT column_id, sum(row_group_num_rows),
           bool_and(compression IN ('UNCOMPRESSED', 'SNAPPY', 'GZIP', 'ZSTD')
                    AND NOT contains(encodings, 'BYTE_STREAM_SPLIT')),
           CASE WHEN count(stats_null_count) = count(*) THEN sum(stats_null_count) END,
           bool_and(coalesce(low <= high, stats_null_count = num_values, false)),
           min(low), max(high)
         FROM (SELECT *, {} AS low, {} AS high FROM parquet_metadata({}))
         GROUP BY column_id)",
      BoundAsInteger("stats_min_value"), BoundAsInteger("stats_max_value"), file));
  for (size_t row = 0; row < chunks.size(); ++row) {
    Leaf& leaf = footer.leaves.at(chunks.Integer(row, 0));
    footer.rows = chunks.Integer(row, 1);
    if (chunks.Text(row, 2) != "true") footer.portable = false;
    leaf.nulls = ParseInteger(chunks.Text(row, 3));
    if (chunks.Text(row, 4) == "true") {
      leaf.lower = ParseInteger(chunks.Text(row, 5));
      leaf.upper = ParseInteger(chunks.Text(row, 6));
    }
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
