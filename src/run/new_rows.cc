#include "run/new_rows.h"

#include <fmt/format.h>

#include "catalog/ledger.h"
#include "transform/incremental/load_rows.h"
#include "transform/rules/apply_rules.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

// SQL for after FROM.
std::string RowsOfLoads(const TableInput& input, const std::set<LoadId>& loads, Engine& engine) {
  const Scan scan = RowsInForce(input, OfLoads(input.table->schema(), loads));
  return fmt::format("{} AS r WHERE {}", RelationOf(engine, input, scan), IsOfLoads(loads));
}

}  // namespace

std::optional<Ledger> LedgerOfNewRows(const Model& model, DraftTables& tables, Engines& engines) {
  const DerivedTable& table = *model.definition;
  if (!table.from || !TellsLoads(model.inputs.at(*table.from).table->schema()) ||
      !TellsLoads(tables.Find(table.name)->schema())) {
    return std::nullopt;
  }
  const std::set<LoadId> loads = tables.LoadsSinceLastStep(table.name);
  if (loads.empty()) return EmptyLedger(table);

  Engine& engine = engines.engine();
  Query rows{"SELECT * FROM " + RowsOfLoads(model.inputs.at(*table.from), loads, engine)};
  for (const TableName& name : model.row_inputs) {
    const TableInput& input = model.inputs.at(name);
    rows.inputs[name] = RelationOf(engine, input, RowsInForce(input));
  }
  Ledger ledger = CountFates({model, rows}, engine, engines.planner());
  if (!table.unique) return ledger;

  // Of the rows that passed the rules, those that the key did not store are duplicates.
  const auto stored = [&](const TableName& name) {
    return engine.Fetch("SELECT count(*) FROM " + RowsOfLoads({tables.Find(name)}, loads, engine))
        .Integer(0, 0);
  };
  ledger.kept = stored(table.name);
  if (table.unique->delete_when) ledger.dropped += stored(DeletedOf(table.name));
  ledger.duplicates = ledger.rows_in - ledger.kept - ledger.quarantined - ledger.dropped;
  return HasNegative(ledger) ? std::nullopt : std::optional(ledger);
}

}  // namespace cupel
