// One table: what it is, how it is made, and how it is stored.
#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "run/lineage.h"
#include "run/personal_columns.h"
#include "server/pages/data.h"
#include "table/iceberg/metadata.h"
#include "table/live_rows.h"
#include "table/table_sql.h"
#include "transform/side_tables.h"

namespace cupel::server::pages {
namespace {

constexpr size_t kMaxSnapshots = 20;
constexpr size_t kMaxPartitions = 400;
constexpr int64_t kSampleRows = 20;

using Lineage = std::map<TableName, TableLineage>;

Json ColumnJson(const Caller& caller, const Lineage& lineage, const TableName& table,
                const Field& field) {
  Json from = Json::array();
  Json feeds = Json::array();
  const auto add = [&](Json& list, const TableName& other, const std::string& column) {
    if (caller.MayRead(other)) list.push_back({{"table", other.ToString()}, {"column", column}});
  };
  for (const auto& [reader, reading] : lineage) {
    for (const auto& [column, sources] : reading.columns) {
      for (const ColumnName& source : sources) {
        if (reader == table && SameName(column, field.name)) add(from, source.table, source.column);
        const bool copy = reader.name.ends_with("_quarantine");  // It has every input column.
        if (source.table == table && SameName(source.column, field.name) && !copy) {
          add(feeds, reader, column);
        }
      }
    }
  }
  return {{"name", field.name},
          {"type", TypeName(field.type)},
          {"doc", field.doc},
          {"from", std::move(from)},
          {"feeds", std::move(feeds)}};
}

void AddNeighbours(const Caller& caller, const Lineage& lineage, const TableName& table,
                   Json& page) {
  page["reads"] = page["feeds"] = Json::array();
  for (const auto& [reader, reading] : lineage) {
    for (const TableName& input : reading.reads) {
      if (reader == table && caller.MayRead(input)) page["reads"].push_back(input.ToString());
      if (input == table && caller.MayRead(reader)) page["feeds"].push_back(reader.ToString());
    }
  }
}

Json SnapshotsJson(const Table& table) {
  const auto& stored = table.metadata().snapshots;
  Json snapshots = Json::array();
  for (auto at = stored.rbegin(); at != stored.rend() && snapshots.size() < kMaxSnapshots; ++at) {
    const Snapshot& snapshot = (*at)->get();
    const Snapshot* current = table.current_snapshot();
    snapshots.push_back({{"id", std::to_string(snapshot.id)},  // Too long for a JavaScript number.
                         {"at", FormatIso(snapshot.time)},
                         {"operation", iceberg::OperationName(snapshot.operation)},
                         {"current", current != nullptr && current->id == snapshot.id},
                         {"added", SummaryCount(snapshot, "added-records")},
                         {"removed", SummaryCount(snapshot, "deleted-records") +
                                         SummaryCount(snapshot, "added-position-deletes") -
                                         SummaryCount(snapshot, "removed-position-deletes")}});
  }
  return snapshots;
}

std::string PartitionLabel(const Table& table, const DataFile& file) {
  const PartitionSpec& spec = table.metadata().SpecById(file.spec_id);
  std::vector<std::string> parts;
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const PartitionField& field = spec.fields[i];
    const Field* source = table.metadata().FindField(field.source_id);
    if (source == nullptr || field.name == "_ingested_at") continue;
    parts.push_back(FormatPartitionValue(field.transform, source->type, file.partition.at(i)));
  }
  return Join(parts, " / ");
}

Json StorageJson(const Table& table) {
  struct Size {
    int64_t files = 0;
    int64_t rows = 0;
    int64_t bytes = 0;
    std::string label;
  };
  const auto before = [](const std::vector<Value>& a, const std::vector<Value>& b) {
    return std::ranges::lexicographical_compare(
        a, b, [](const Value& x, const Value& y) { return std::is_lt(Compare(x, y)); });
  };
  std::map<int, std::map<std::vector<Value>, Size, decltype(before)>> specs;
  Size whole;
  for (const ScanTask& task : table.PlanScan().tasks) {
    Size& partition = specs[task.file.spec_id][task.file.partition];
    if (partition.files == 0) partition.label = PartitionLabel(table, task.file);
    for (Size* size : {&partition, &whole}) {
      ++size->files;
      size->rows += LiveRows(task);
      size->bytes += task.file.bytes;
    }
  }
  Json partitions = Json::array();
  for (const auto& spec : specs) {
    for (const auto& [values, size] : spec.second) {
      partitions.push_back({{"label", size.label},
                            {"files", size.files},
                            {"rows", size.rows},
                            {"bytes", size.bytes}});
    }
  }
  const size_t count = partitions.size();
  if (count > kMaxPartitions)
    partitions.erase(partitions.begin(), partitions.end() - kMaxPartitions);
  Json terms = Json::array();
  for (const PartitionField& field : table.spec().fields) {
    const Field* source = table.metadata().FindField(field.source_id);
    if (source != nullptr) terms.push_back(FormatPartitionTerm({source->name, field.transform}));
  }
  return {{"files", whole.files},
          {"bytes", whole.bytes},
          {"partition_by", std::move(terms)},
          {"partition_count", count},
          {"partitions", std::move(partitions)},
          {"snapshot_count", table.metadata().snapshots.size()},
          {"snapshots", SnapshotsJson(table)}};
}

}  // namespace

Json TableData(Backend& backend, Caller& caller, const TableName& table) {
  caller.RequireReadPart(table);
  const bool whole = caller.MayRead(table);
  const BronzeTable* bronze = backend.project().FindBronze(table);
  const DerivedTable* derived = backend.project().FindDerived(table);
  Json page = {{"name", table.ToString()},
               {"question", derived != nullptr ? derived->question : ""},
               {"description", bronze != nullptr ? bronze->description : ""},
               {"footnotes", derived != nullptr ? Json(derived->footnotes) : Json::array()},
               {"has_quality", whole && derived != nullptr && HasRules(*derived)},
               {"has_charts",
                table.layer() == Layer::kGold || (derived != nullptr && !derived->charts.empty())},
               {"definition", DefinitionData(backend, caller, table)},
               {"columns", Json::array()},
               {"storage", nullptr},
               {"snippets", Json::array()}};
  if (derived != nullptr) page["description"] = derived->description;
  const Lineage lineage = ReadLineage(backend.lakehouse());
  AddNeighbours(caller, lineage, table, page);

  const TablePtr stored = backend.lakehouse().warehouse().Find(table);
  if (!stored) return page;
  const auto personal = PersonalColumns(backend.project(), lineage);
  for (const Field& field : backend.SchemaFor(caller, *stored).fields) {
    page["columns"].push_back(ColumnJson(caller, lineage, table, field));
    page["columns"].back()["personal"] = personal.contains({table, Lower(field.name)});
  }
  page["storage"] = whole ? StorageJson(*stored) : Json{{"partial", true}};
  page["storage"]["rows"] =
      backend.Query(caller, "SELECT count(*) FROM " + TableSql(table)).rows.Integer(0, 0);
  if (whole) page["snippets"] = SnippetsData(backend, *stored);
  return page;
}

Json SampleData(Backend& backend, Caller& caller, const TableName& table) {
  const std::string sql = "FROM " + TableSql(table) + " LIMIT " + std::to_string(kSampleRows);
  return GridJson(backend.Query(caller, sql).rows);
}

}  // namespace cupel::server::pages
