#include "ingest/postgres/snapshot.h"

#include "base/hash.h"
#include "base/text.h"
#include "engine/parquet/file_writer.h"
#include "ingest/postgres/copy.h"
#include "storage/location.h"

namespace cupel::postgres {
namespace {

constexpr int kRestFactor = 10;
constexpr Micros kQuick = 100 * kMillisecond;

std::string DueKey(const BronzeTable& table) { return "snapshot.due." + table.name.ToString(); }

Schema SchemaOf(const SourceTable& table) {
  Schema schema;
  int id = 0;
  for (const bronze::EventColumn& column : table.Selected()) {
    Field& field =
        schema.fields.emplace_back(Field{.id = ++id, .name = column.name, .type = column.type});
    for (Field& element : field.type.fields) element.id = ++id;
  }
  return schema;
}

SnapshotFile Export(const CopyJob& job, const std::string& folder, Lakehouse& lakehouse) {
  const Schema schema = SchemaOf(job.table);
  bronze::RowFiles files(
      lakehouse, {.folder = folder, .schema = schema, .target_file_bytes = INT64_MAX}, nullptr);
  std::string version = CopyRows(job, files, lakehouse.context());
  for (const Field& field : schema.fields)
    version += "\n" + field.name + " " + TypeName(field.type);
  std::vector<DataFile> written = files.Finish();
  if (written.empty()) {
    const parquet::Layout layout(schema);
    written.push_back(
        parquet::FileWriter(lakehouse.storage(), JoinLocation(folder, "empty.parquet"), layout)
            .Close());
  }
  if (written.size() > 1)
    throw Error(ErrorKind::kInternal, "a snapshot was written as several files");
  return {job.table.label, written[0].location, Sha256::Of(version)};
}

}  // namespace

SnapshotFile ExportTable(const BronzeTable& table, const std::string& folder,
                         Lakehouse& lakehouse) {
  const Micros start = SteadyNow();
  const PostgresSource& source = *table.From<PostgresSource>();
  Link link(source.dsn, lakehouse.context().cancellation);
  SourceTable described = DescribeSource(link, table);
  const CopyJob job = {
      .source = source, .table = described, .snapshot = ExportSnapshot(link, described)};
  while (true) {
    try {
      SnapshotFile file = Export(job, folder, lakehouse);
      const Micros took = SteadyNow() - start;
      if (took > kQuick)
        lakehouse.catalog().SetSetting(DueKey(table), std::to_string(Now() + (kRestFactor * took)));
      return file;
    } catch (const bronze::Misfit& misfit) {
      // A file has nowhere to keep a NaN among decimals, or a matrix among lists.
      const auto named = [&](const SourceColumn& each) {
        return each.column.name == misfit.column();
      };
      Type& type = std::ranges::find_if(described.columns, named)->column.type;
      if (std::exchange(type, {TypeId::kString}).id == TypeId::kString) throw;
    }
  }
}

bool IsExportDue(const BronzeTable& table, Lakehouse& lakehouse) {
  const Micros due =
      ParseInteger(lakehouse.catalog().Setting(DueKey(table)).value_or("")).value_or(0);
  return Now() >= due || due - Now() > kDay;
}

}  // namespace cupel::postgres
