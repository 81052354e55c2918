#include "ingest/rows/event_table.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "base/quote.h"
#include "base/text.h"
#include "catalog/load_search.h"
#include "catalog/superseded.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/types.h"
#include "table/json_columns.h"
#include "table/provenance.h"

namespace cupel::bronze {
namespace {

constexpr const char* kPositionKey = "position";  // In a step's state, and in a load's detail.

const std::vector<Field>& Provenance() {
  static const std::vector<Field> kFields = {
      {.name = kSourceFileColumn, .type = {TypeId::kString}},
      {.name = kIngestedAtColumn, .type = {TypeId::kTimestampTz}},
      {.name = kLoadIdColumn, .type = {TypeId::kLong}},
      {.name = kRowColumn, .type = {TypeId::kLong}},
      {.name = kProblemColumn, .type = {TypeId::kString}},
      {.name = kRescuedColumn, .type = {TypeId::kString}}};
  return kFields;
}

Json PositionIn(const std::string& text) {
  return text.empty() ? Json::object()
                      : ParseJson(text, "a table's state").value(kPositionKey, Json::object());
}

// Those that the tag holds, and the table lacks.
std::vector<Load> UndoneLoads(Lakehouse& lakehouse, const Table* table) {
  const Snapshot* tagged = table == nullptr ? nullptr : table->FindRef(kUndoneTag);
  if (tagged == nullptr) return {};
  duck::Session session(lakehouse.duckdb());
  const Rows ids =
      session.Query(fmt::format("SELECT DISTINCT {} FROM {}", kLoadIdColumn,
                                duck::ScanSql(session, table->PlanScan({.snapshot = tagged->id}))));
  std::set<LoadId> held;
  for (size_t i = 0; i < ids.size(); ++i) held.insert(ids.Integer(i, 0));
  std::vector<Load> loads = lakehouse.catalog().Loads(table->name());
  // One may have no row left, so all that follow the first count.
  std::erase_if(loads, [&](const Load& load) {
    return !load.undone || held.empty() || load.id < *held.begin();
  });
  return loads;
}

bool IsInteger(const Type& type) { return type.id == TypeId::kInt || type.id == TypeId::kLong; }

}  // namespace

void KeepForReplay(const Table& table, Draft& draft) {
  const Snapshot* current = table.current_snapshot();
  if (current != nullptr && table.FindRef(kUndoneTag) == nullptr) {
    draft.Alter(table.name(), CreateTag{.name = kUndoneTag, .snapshot = current->id});
  }
}

Json PositionOf(Lakehouse& lakehouse, const TableName& table) {
  const TablePtr stored = lakehouse.warehouse().Find(table);
  if (!stored) return Json::object();
  const std::vector<Load> undone = UndoneLoads(lakehouse, stored.get());
  return PositionIn(undone.empty() ? LastState(lakehouse.catalog(), table) : undone.back().detail);
}

EventTable::EventTable(const BronzeTable& table, const IngestRequest& request, Lakehouse& lakehouse,
                       Draft& draft, std::string source)
    : definition_(table),
      request_(request),
      lakehouse_(lakehouse),
      draft_(draft),
      position_(PositionIn(request.state)),
      load_{.id = request.first_load,
            .table = table.name,
            .run = request.run,
            .source = std::move(source),
            .ingested_at = request.now},
      result_{.state = request.state} {
  const TablePtr stored = this->table();
  if (stored && !stored->spec().fields.empty()) {
    throw Error(ErrorKind::kProject,
                fmt::format("{}: {} holds files or snapshots, and cannot take this source's rows",
                            table.origin.ToString(), table.name.ToString()),
                "give the source a bronze table of its own");
  }
  if (stored && stored->FindRef(kUndoneTag) != nullptr) Replay();
}

void EventTable::Replay() {
  const TablePtr stored = table();
  result_.loads = UndoneLoads(lakehouse_, stored.get());
  if (!result_.loads.empty()) {
    draft_.Restore(definition_.name, stored->FindRef(kUndoneTag)->id);
    position_ = PositionIn(result_.loads.back().detail);
  }
  for (Load& load : result_.loads) {
    load.undone = false;
    load.run = request_.run;
  }
  draft_.Alter(definition_.name, DropTag{kUndoneTag});
}

void EventTable::Notice(const std::string& text) {
  result_.notices.push_back(definition_.name.ToString() + ": " + text);
}

Type EventTable::TypeFor(const EventColumn& column) {
  const TablePtr stored = table();
  const Field* field = stored ? stored->schema().Find(column.name) : nullptr;
  if (field == nullptr || CanPromote(field->type, column.type)) return column.type;
  if (SameType(field->type, column.type) || CanPromote(column.type, field->type))
    return field->type;
  if (definition_.From<KafkaSource>() == nullptr) return {TypeId::kString};
  // In JSON, 1 and 1.5 are of one kind. The caller has seen that its own integers fit a double.
  if (field->type.id == TypeId::kDouble && IsInteger(column.type)) return field->type;
  if (column.type.id != TypeId::kDouble || !IsInteger(field->type)) return {TypeId::kString};
  duck::Session session(lakehouse_.duckdb());
  const bool exact =
      session
          .Query(fmt::format("SELECT 1 FROM {} WHERE abs({}::HUGEINT) > 1::BIGINT << 53 LIMIT 1",
                             Rows(session), QuoteName(field->name)))
          .empty();
  return {exact ? TypeId::kDouble : TypeId::kString};
}

void EventTable::Fit(const std::vector<EventColumn>& columns) {
  const TablePtr before = table();
  TableDefinition definition{.properties = {{kOwnerProperty, "pipeline"}}};
  std::vector<Field>& fields = definition.schema.fields;
  std::vector<std::string> json;
  if (before) {
    fields = before->schema().fields;
    std::erase_if(fields, [](const Field& field) {
      return std::ranges::count(Provenance(), field.name, &Field::name) > 0;
    });
    json = JsonColumns(*before);
  }
  bool retyped = false;
  for (const EventColumn& column : columns) {
    const Type type = TypeFor(column);
    const auto known = std::ranges::find_if(
        fields, [&](const Field& each) { return SameName(each.name, column.name); });
    if (known == fields.end()) {
      fields.push_back({.name = column.name, .type = type});
      if (column.json) json.push_back(column.name);
    } else if (!SameType(known->type, type)) {
      if (!CanPromote(known->type, type)) {
        retyped = true;
        Notice(fmt::format("column \"{}\" was {}, and becomes {}", known->name,
                           TypeName(known->type), TypeName(type)));
      }
      known->type = type;
    }
    if (!column.json && definition_.From<PostgresSource>() != nullptr)
      std::erase(json, column.name);
  }
  Append(fields, Provenance());
  if (!json.empty()) definition.properties[kJsonColumnsProperty] = DumpJson(json);
  if (!definition_.description.empty()) definition.properties["comment"] = definition_.description;
  if (retyped) draft_.Drop(definition_.name);
  draft_.Define(definition_.name, definition);
  if (retyped) Retype(*before);
}

void EventTable::Retype(const Table& before) {
  duck::Session session(lakehouse_.duckdb());
  std::vector<std::string> select;
  const WriteSpec spec = Spec();
  for (const Field& field : spec.schema.fields) {
    select.push_back(
        fmt::format("CAST({} AS {}) AS {}",
                    before.schema().Find(field.name) != nullptr ? QuoteName(field.name) : "NULL",
                    duck::SqlType(field.type), QuoteName(field.name)));
  }
  const std::string sql = fmt::format("SELECT {} FROM {}", Join(select, ", "),
                                      duck::ScanSql(session, before.PlanScan()));
  draft_.Apply(definition_.name,
               {.added = duck::WriteFiles(session, lakehouse_.storage(), sql, spec)});
  result_.rewritten = true;
}

WriteSpec EventTable::Spec() {
  const TablePtr stored = table();
  return {.folder = stored->data_location(), .schema = stored->schema(), .spec = stored->spec()};
}

void EventTable::Add(const std::vector<DataFile>& files) {
  for (const DataFile& file : files) draft_.Own(file.location);
  Append(change_.added, files);
}

void EventTable::AddQuery(duck::Session& session, const std::string& sql) {
  const WriteSpec spec = Spec();
  std::map<std::string, std::string> values = {
      {kSourceFileColumn, QuoteText(load_.source)},
      {kIngestedAtColumn, QuoteText(FormatIso(load_.ingested_at))},
      {kLoadIdColumn, std::to_string(load_.id)},
      {kRowColumn, fmt::format("row_number() OVER () + {}", load_.rows - 1)}};
  for (const duck::ColumnType& column : session.Describe(sql))
    values[column.name] = QuoteName(column.name);
  std::vector<std::string> select;
  for (const Field& field : spec.schema.fields) {
    select.push_back(fmt::format("CAST({} AS {}) AS {}",
                                 values.contains(field.name) ? values[field.name] : "NULL",
                                 duck::SqlType(field.type), QuoteName(field.name)));
  }
  const std::vector<DataFile> files =
      duck::WriteFiles(session, lakehouse_.storage(),
                       fmt::format("SELECT {} FROM ({})", Join(select, ", "), sql), spec);
  for (const DataFile& file : files) {
    load_.rows += file.rows;
    load_.bytes += file.bytes;
  }
  Add(files);
}

std::string EventTable::Rows(duck::Session& session, const Predicate& filter) {
  Scan scan = table()->PlanScan({.filter = filter});
  for (const DataFile& file : change_.added) scan.tasks.push_back({file});
  return duck::ScanSql(session, scan);
}

IngestResult EventTable::Finish(const Json& position) {
  if (position != PositionIn(request_.state)) result_.state = DumpJson({{kPositionKey, position}});
  if (load_.rows == 0) return std::move(result_);
  draft_.Apply(definition_.name, change_);
  load_.detail = DumpJson({{kPositionKey, position}});
  result_.loads.push_back(load_);
  return std::move(result_);
}

}  // namespace cupel::bronze
