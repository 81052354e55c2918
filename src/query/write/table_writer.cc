#include "query/write/table_writer.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/types.h"
#include "engine/parquet/position_deletes.h"
#include "table/delta/column_names.h"

namespace cupel::sql {
namespace {

void Rename(std::vector<Field>& fields, const std::map<int, std::string>& names) {
  for (Field& field : fields) {
    if (const auto name = names.find(field.id); name != names.end()) field.name = name->second;
    Rename(field.type.fields, names);
  }
}

WriteSpec SpecFor(const Table& table) {
  WriteSpec spec{.folder = table.data_location(), .schema = table.schema(), .spec = table.spec()};
  Rename(spec.schema.fields, delta::FileNames(table));
  for (const std::string& column : table.sort_by()) {
    if (table.schema().Find(column) == nullptr) break;  // Another writer sorts by a nested field.
    spec.sort_by.push_back(spec.schema.fields[ColumnPlace(table, column)].name);
  }
  spec.target_file_bytes = ParseInteger(PropertyOf(table, "write.target-file-size-bytes", ""))
                               .value_or(spec.target_file_bytes);
  return spec;
}

std::string StoredValue(const Table& table, const Field& field, const Field& in_file,
                        const std::string& given) {
  std::string value = fmt::format("CAST({} AS {})", given, duck::SqlType(field.type));
  if (field.required) {
    const std::string message = fmt::format("column {} of {} is NOT NULL, but a row has NULL in it",
                                            QuoteName(field.name), table.name().ToString());
    value = fmt::format("CASE WHEN {} IS NULL THEN error({}) ELSE {} END", given,
                        QuoteText(message), value);
  }
  return duck::RenameMembers(value, field.type, in_file.type) + " AS " + QuoteName(in_file.name);
}

std::vector<DataFile> Write(Work& work, Draft& draft, const std::string& sql,
                            const WriteSpec& spec) {
  std::vector<DataFile> files = duck::WriteFiles(work.session, work.lakehouse.storage(), sql, spec);
  for (const DataFile& file : files) draft.Own(file.location);
  return files;
}

}  // namespace

std::vector<DataFile> WriteRows(Work& work, Draft& draft, const Table& table,
                                const std::string& query) {
  const WriteSpec spec = SpecFor(table);
  std::vector<std::string> given;
  std::vector<std::string> select;
  for (size_t i = 0; i < spec.schema.fields.size(); ++i) {
    given.push_back(fmt::format("c{}", i));
    select.push_back(
        StoredValue(table, table.schema().fields[i], spec.schema.fields[i], "given." + given[i]));
  }
  return Write(work, draft,
               fmt::format("SELECT {} FROM ({}\n) AS given({})", Join(select, ", "), query,
                           Join(given, ", ")),
               spec);
}

DataFile WriteDeletes(Work& work, Draft& draft, const Table& table, const ScanTask& task,
                      const std::string& rows) {
  std::vector<int64_t> positions;
  work.session.Stream(fmt::format("SELECT pos FROM ({}) AS gone(pos) ORDER BY pos", rows), {},
                      [&](const Rows& batch) {
                        for (size_t i = 0; i < batch.size(); ++i) {
                          positions.push_back(batch.Integer(i, 0));
                        }
                        return true;
                      });
  DataFile file = parquet::WritePositionDeletes(work.lakehouse.storage(), table, task, positions);
  draft.Own(file.location);
  return file;
}

int64_t RowsIn(const std::vector<DataFile>& files) {
  int64_t rows = 0;
  for (const DataFile& file : files) rows += file.rows;
  return rows;
}

}  // namespace cupel::sql
