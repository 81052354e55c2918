// The half of ruled_rows.h that says which rows of a `from:` table's input a change reaches.
#include <fmt/format.h>

#include <algorithm>

#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/incremental/equal_rows.h"
#include "transform/incremental/input_search.h"
#include "transform/incremental/load_rows.h"
#include "transform/incremental/ruled_rows.h"
#include "transform/keys/stored_rows.h"
#include "transform/rules/guards.h"

namespace cupel {
namespace {

constexpr size_t kMostLoads = 1000;

// Relations of an input's rows as they are stored. Either is empty text for no rows.
struct Sides {
  std::string gone;
  std::string came;
};

Sides SidesOf(const TableInput& input, const ChangeSet& change, Engine& engine) {
  const auto rows = [&](const Scan& scan) -> std::string {
    if (scan.tasks.empty()) return {};
    const std::string stored = RelationOf(engine, *input.table, scan);
    if (!input.skips_unreadable) return stored;
    return fmt::format("(FROM {} AS stored WHERE {} IS NULL)", stored, kProblemColumn);
  };
  return {rows(change.deleted), rows(change.inserted)};
}

Sides Netted(const Sides& sides, const std::vector<Field>& columns, Engine& engine) {
  if (sides.gone.empty() || sides.came.empty()) return sides;
  const NetRows net = Net(sides.gone, sides.came, columns, engine);
  return {net.gone_count > 0 ? net.gone : "", net.came_count > 0 ? net.came : ""};
}

std::string Together(const std::string& a, const std::string& b,
                     const std::vector<Field>& columns) {
  if (a.empty() && b.empty()) return {};
  std::vector<std::string> parts;
  for (const std::string& rows : {a, b}) {
    if (rows.empty()) continue;
    parts.push_back(Select(Quoted(Schema{.fields = columns}.Names()), rows + " AS part"));
  }
  return "(" + Join(parts, "\nUNION ALL\n") + ")";
}

// The loads of the rows that have gone, if the input now has no row of any of them; else none.
std::set<LoadId> WholeLoads(const TableInput& input, const std::string& gone, Engine& engine) {
  const Schema& schema = input.table->schema();
  if (gone.empty() || !TellsLoads(schema)) return {};
  const Rows ids = engine.Fetch(fmt::format("SELECT DISTINCT {} FROM {} AS gone LIMIT {}",
                                            kLoadIdColumn, gone, kMostLoads + 1));
  std::set<LoadId> loads;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!ids.cells[i][0]) return {};
    loads.insert(ids.Integer(i, 0));
  }
  if (loads.empty() || loads.size() > kMostLoads) return {};
  const Scan scan = RowsInForce(input, OfLoads(schema, loads));
  const bool remain =
      !scan.tasks.empty() &&
      !engine
           .Fetch(fmt::format("SELECT 1 FROM {} AS r WHERE {} LIMIT 1",
                              RelationOf(engine, *input.table, scan), IsOfLoads(loads)))
           .empty();
  return remain ? std::set<LoadId>() : loads;
}

// By the place of each lookup, its rows that differ in a column that is read.
std::map<size_t, std::string> ChangedLookupRows(StepWork& work) {
  const Model& model = work.model();
  Engine& engine = work.engine();
  std::map<size_t, std::string> changed;
  for (size_t i = 0; i < model.definition->lookups.size(); ++i) {
    const Lookup& lookup = model.definition->lookups[i];
    const auto change = work.job().changes.find(lookup.table);
    if (change == work.job().changes.end()) continue;
    RequireUniqueLookup(lookup, LookupsOf(work).at(lookup.table), engine);
    TableInput input = model.inputs.at(lookup.table);
    const std::vector<std::string>& read = model.rules->lookups.at(i).columns;
    const std::vector<Field> columns = FieldsNamed(input.table->schema(), read);
    const Sides net = Netted(SidesOf(input, change->second, engine), columns, engine);
    const std::string rows = Together(net.gone, net.came, columns);
    if (rows.empty()) continue;
    std::erase_if(input.types, [&](const auto& type) { return !HasName(read, type.first); });
    changed[i] = engine.Stage("FROM " + AsGiven(input, rows) + " AS changed");
  }
  return changed;
}

// For each column that refers to a table that has changed, the keys that have come or gone.
std::vector<ChangedReference> ChangedReferences(StepWork& work) {
  const Model& model = work.model();
  std::vector<ChangedReference> changed;
  for (const Rule& rule : model.definition->rules) {
    if (!rule.reference || !work.job().changes.contains(rule.reference->table)) continue;
    const Reference& reference = *rule.reference;
    TableInput input = model.inputs.at(reference.table);
    const std::vector<Field> key = FieldsNamed(input.table->schema(), {reference.key});
    const Sides sides = SidesOf(input, work.job().changes.at(reference.table), work.engine());
    const Sides net = Netted(sides, key, work.engine());
    const std::string rows = Together(net.gone, net.came, key);
    if (rows.empty()) continue;
    std::erase_if(input.types, [&](const auto& type) { return type.first != key[0].name; });
    changed.push_back(
        {reference, work.engine().Stage("FROM " + AsGiven(input, rows) + " AS changed")});
  }
  return changed;
}

// A new column of a lookup can give a name another meaning.
std::optional<TableName> LookupWithOtherColumns(const Model& model, const Standing& standing) {
  const auto columns = [](const TableState& state, const TableName& name) {
    auto types = state.inputs.at(name).types;
    types.erase(kProblemColumn);
    types.erase(kRescuedColumn);
    return types;
  };
  for (const Lookup& lookup : model.definition->lookups) {
    if (columns(*standing.before, lookup.table) != columns(standing.now, lookup.table)) {
      return lookup.table;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string WhyLookupsUnfollowed(const Model& model, const std::vector<TableName>& changed) {
  for (const TableName& input : changed) {
    if (!model.row_inputs.contains(input)) continue;
    if (input == model.definition->from) {
      return "it also looks up its own input, " + input.ToString();
    }
    const auto refers = [&](const Rule& rule) {
      return rule.reference && rule.reference->table == input;
    };
    if (std::ranges::count(model.rules->subquery_tables, input) >
        std::ranges::count_if(model.definition->rules, refers)) {
      return fmt::format("the lookup {} changed, which a subquery reads", input.ToString());
    }
    if (!model.definition->from || model.row_inputs.contains(*model.definition->from)) {
      return "the lookup " + input.ToString() + " changed";
    }
  }
  return {};
}

std::optional<Delta> DeltaOfTable(StepWork& work) {
  const Model& model = work.model();
  Engine& engine = work.engine();
  if (const auto lookup = LookupWithOtherColumns(model, work.job().standing)) {
    work.RebuildInstead("the lookup " + lookup->ToString() + " has other columns");
    return std::nullopt;
  }
  const TableName& from = *model.definition->from;
  const TableInput& input = model.inputs.at(from);
  const std::vector<Field> columns = ColumnsOf(*input.table);
  Delta delta;
  Sides sides;
  Searched staying = Searched::kAllRows;
  if (const auto change = work.job().changes.find(from); change != work.job().changes.end()) {
    work.result().bytes_read += BytesOf(change->second.deleted) + BytesOf(change->second.inserted);
    sides = SidesOf(input, change->second, engine);
    if (change->second.only_cut && !sides.came.empty()) {
      sides = {engine.Stage(fmt::format("FROM {} AS gone ANTI JOIN {} AS came USING ({}, {})",
                                        sides.gone, sides.came, kLoadIdColumn, kRowColumn))};
    }
    delta.gone_loads = WholeLoads(input, sides.gone, engine);
    if (delta.gone_loads.empty() && !sides.gone.empty() && !sides.came.empty()) {
      sides = Netted(sides, columns, engine);
      if (!model.source.is_bronze) delta.gone_loads = WholeLoads(input, sides.gone, engine);
    } else if (model.source.is_bronze) {
      staying = Searched::kOlderRows;
    }
  }

  // The rows that stayed in the input, but look up something else now, are on both sides.
  const std::map<size_t, std::string> changed = ChangedLookupRows(work);
  const std::vector<ChangedReference> references = ChangedReferences(work);
  if (!changed.empty() || !references.empty()) {
    std::string reached = RowsLookingUp(work, changed, references, staying);
    if (staying == Searched::kAllRows)
      reached = Netted({reached, sides.came}, columns, engine).gone;
    if (!reached.empty()) {
      sides = {Together(sides.gone, reached, columns), Together(sides.came, reached, columns)};
      delta.gone_loads.clear();
    }
  }

  if (!sides.came.empty()) {
    delta.came = LookupsOf(work);
    delta.came->at(from) = AsGiven(input, sides.came);
  }
  if (sides.gone.empty()) return delta;
  delta.gone = LookupsOf(work);
  for (const auto& [name, change] : work.job().changes) {
    const TableInput& other = model.inputs.at(name);
    if (name != from) delta.gone->at(name) = RelationOf(engine, other, RowsBefore(other, change));
  }
  delta.gone->at(from) = AsGiven(input, sides.gone);
  return delta;
}

}  // namespace cupel
