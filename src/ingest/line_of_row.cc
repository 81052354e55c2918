#include "ingest/line_of_row.h"

#include "base/json.h"
#include "catalog/superseded.h"
#include "formats/source_file.h"
#include "ingest/erase/cut_file.h"
#include "ingest/file_search.h"
#include "ingest/originals.h"

namespace cupel {

std::optional<int64_t> LineOfRow(Lakehouse& lakehouse, const Load& load, int64_t row) {
  const BronzeTable* table = lakehouse.project().FindBronze(load.table);
  if (table == nullptr || load.original.empty() || load.detail.empty() ||
      ParseJson(load.detail, "a load's detail").value("format", "parquet") == "parquet") {
    return std::nullopt;
  }
  bronze::Originals originals(load.table, lakehouse);
  const std::optional<bronze::Original> original = originals.Reopen(load);
  if (!original) return std::nullopt;
  const bronze::ReadContext context = bronze::ReadContextOf(
      *table, [&]() -> auto& { return lakehouse.duckdb(); }, lakehouse.storage(),
      lakehouse.context());
  try {
    return bronze::OpenOriginal(load, original->path, context)->LineOf(row);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kData) throw;
    return std::nullopt;
  }
}

}  // namespace cupel
