#include "query/read/record_tables.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "catalog/audit.h"
#include "engine/duckdb/types.h"
#include "query/read/literal_table.h"

namespace cupel::sql {
namespace {

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }
double Seconds(Micros time) { return static_cast<double>(time) / kSecond; }

std::vector<RunRecord> AllRuns(Warehouse& warehouse) {
  std::vector<RunRecord> runs = warehouse.catalog().Runs(INT64_MAX);
  std::ranges::reverse(runs);
  return runs;
}

LiteralTable Runs(Warehouse& warehouse) {
  LiteralTable rows({{"run", "BIGINT"},
                     {"kind", "VARCHAR"},
                     {"status", "VARCHAR"},
                     {"engine", "VARCHAR"},
                     {"started_at", "TIMESTAMPTZ"},
                     {"ended_at", "TIMESTAMPTZ"},
                     {"seconds", "DOUBLE"},
                     {"cpu_seconds", "DOUBLE"},
                     {"peak_memory_bytes", "BIGINT"},
                     {"bytes_read", "BIGINT"},
                     {"bytes_written", "BIGINT"},
                     {"error", "VARCHAR"},
                     {"notices", "VARCHAR[]"}});
  for (const RunRecord& run : AllRuns(warehouse)) {
    int64_t read = 0;
    int64_t written = 0;
    for (const RunStep& step : run.steps) {
      read += step.bytes_read;
      written += step.bytes_written;
    }
    rows.Add({run.id, WordFor(run.kind), WordFor(run.status), run.engine, FormatIso(run.started_at),
              FormatIso(run.ended_at), Seconds(run.ended_at - run.started_at),
              Seconds(run.cpu_time), run.peak_memory, read, written, TextOrNull(run.error),
              run.notices});
  }
  return rows;
}

LiteralTable Loads(Warehouse& warehouse) {
  LiteralTable rows({{"load_id", "BIGINT"},
                     {"table_name", "VARCHAR"},
                     {"run", "BIGINT"},
                     {"source", "VARCHAR"},
                     {"sha256", "VARCHAR"},
                     {"bytes", "BIGINT"},
                     {"row_count", "BIGINT"},
                     {"ingested_at", "TIMESTAMPTZ"},
                     {"original", "VARCHAR"},
                     {"undone", "BOOLEAN"}});
  for (const Load& load : warehouse.catalog().Loads(std::nullopt)) {
    rows.Add({load.id, load.table.ToString(), load.run, load.source, load.sha256, load.bytes,
              load.rows, FormatIso(load.ingested_at), TextOrNull(load.original), load.undone});
  }
  return rows;
}

LiteralTable Ledgers(Warehouse& warehouse) {
  LiteralTable rows({{"run", "BIGINT"},
                     {"table_name", "VARCHAR"},
                     {"action", "VARCHAR"},
                     {"rows_in", "BIGINT"},
                     {"kept", "BIGINT"},
                     {"quarantined", "BIGINT"},
                     {"dropped", "BIGINT"},
                     {"duplicates", "BIGINT"},
                     {"superseded", "BIGINT"},
                     {"rules", "MAP(VARCHAR, BIGINT)"},
                     {"snapshot_id", "BIGINT"}});
  for (const RunRecord& run : AllRuns(warehouse)) {
    if (run.status == RunStatus::kFailed) continue;
    for (const RunStep& step : run.steps) {
      if (!step.ledger) continue;
      const Ledger& ledger = *step.ledger;
      Json rules = Json::object();
      for (const auto& [name, count] : ledger.rules) rules[name] = count;
      rows.Add({run.id, step.table.ToString(), WordFor(step.action), ledger.rows_in, ledger.kept,
                ledger.quarantined, ledger.dropped, ledger.duplicates, ledger.superseded, rules,
                OrNull(step.snapshot)});
    }
  }
  return rows;
}

LiteralTable Audit(Warehouse& warehouse) {
  LiteralTable rows({{"occurred_at", "TIMESTAMPTZ"},
                     {"principal", "VARCHAR"},
                     {"role", "VARCHAR"},
                     {"action", "VARCHAR"},
                     {"object", "VARCHAR"},
                     {"outcome", "VARCHAR"},
                     {"route", "VARCHAR"},
                     {"address", "VARCHAR"},
                     {"detail", "VARCHAR"},
                     {"requests", "BIGINT"}});
  for (const AuditEntry& entry : ReadAudit(warehouse.catalog())) {
    rows.Add({FormatIso(entry.occurred_at), TextOrNull(entry.principal), TextOrNull(entry.role),
              entry.action, TextOrNull(entry.object), entry.outcome, TextOrNull(entry.route),
              TextOrNull(entry.address), TextOrNull(entry.detail), entry.requests});
  }
  return rows;
}

LiteralTable Schemas(Warehouse& warehouse) {
  LiteralTable rows({{.name = "schema_name", .type = "VARCHAR"}});
  for (const std::string& schema : warehouse.catalog().Schemas()) rows.Add({Json(schema)});
  return rows;
}

LiteralTable Tables(Warehouse& warehouse) {
  LiteralTable rows({{"table_schema", "VARCHAR"},
                     {"table_name", "VARCHAR"},
                     {"pipeline", "BOOLEAN"},
                     {"comment", "VARCHAR"},
                     {"location", "VARCHAR"}});
  for (const auto& [name, pointer] : warehouse.catalog().Pointers()) {
    const TablePtr table = warehouse.Open(name, pointer);
    const auto comment = table->properties().find("comment");
    rows.Add({name.schema, name.name, table->pipeline_owned(),
              comment == table->properties().end() ? Json() : Json(comment->second),
              table->location()});
  }
  return rows;
}

LiteralTable Columns(Warehouse& warehouse) {
  LiteralTable rows({{"table_schema", "VARCHAR"},
                     {"table_name", "VARCHAR"},
                     {"column_name", "VARCHAR"},
                     {"ordinal_position", "INTEGER"},
                     {"data_type", "VARCHAR"},
                     {"is_nullable", "VARCHAR"},
                     {"comment", "VARCHAR"}});
  for (const auto& [name, pointer] : warehouse.catalog().Pointers()) {
    const TablePtr table = warehouse.Open(name, pointer);
    int place = 0;
    for (const Field& field : table->schema().fields) {
      rows.Add({name.schema, name.name, field.name, ++place, duck::SqlType(field.type),
                field.required ? "NO" : "YES", TextOrNull(field.doc)});
    }
  }
  return rows;
}

struct Kind {
  std::string_view name;
  LiteralTable (*rows)(Warehouse&);
};

constexpr auto kKinds = std::to_array<Kind>({{"runs", Runs},
                                             {"loads", Loads},
                                             {"ledger", Ledgers},
                                             {"audit", Audit},
                                             {"schemata", Schemas},
                                             {"tables", Tables},
                                             {"columns", Columns}});

}  // namespace

std::string RecordTableSql(Warehouse& warehouse, const std::string& name) {
  const auto* kind = std::ranges::find(kKinds, Lower(name), &Kind::name);
  if (kind == kKinds.end()) {
    throw Error(ErrorKind::kNotFound, "there is no table cupel." + name,
                "the schema cupel has runs, loads, ledger, audit, schemata, tables and columns");
  }
  return kind->rows(warehouse).Sql();
}

}  // namespace cupel::sql
