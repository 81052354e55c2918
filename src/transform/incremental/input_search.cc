#include "transform/incremental/input_search.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/lists.h"
#include "engine/numbered_rows.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/keys/key_sources.h"
#include "transform/keys/stored_rows.h"
#include "transform/rules/apply_rules.h"

namespace cupel {
namespace {

// The rules of a `from:` table, over an input that has PlaceColumns too.
RowQuery PlacedRules(StepWork& work, bool guarded) {
  const Model& model = work.model();
  RowSource source = model.source;
  std::vector<std::string> items = {"*"};
  for (const std::string& name : {PlaceColumns().file, PlaceColumns().row}) {
    source.columns.push_back({.name = name, .type = {.id = TypeId::kLong}});
    items.push_back(As("CAST(0 AS BIGINT)", name));
  }
  source.stand_in = "(" + Select(items, source.stand_in + " AS given") + ")";
  const bool trino = model.options.engine == EngineKind::kTrino;
  return BuildRowQuery(*model.definition, source,
                       {.guarded = guarded, .native = trino, .kernels = !trino},
                       work.planner().session());
}

// `placed` is a relation of the scan with PlaceColumns.
std::string AsStored(const Table& table, const Scan& scan, const std::string& placed) {
  return NumbersRowsByPlace(table) ? WithRowColumn(scan, placed, PlaceColumns().row) : placed;
}

// One way for a row to be wanted.
struct Probe {
  // A query over the placed input, for PlaceColumns and the values to match.
  std::function<std::string(const RowQuery& rules, const std::string& input)> values;
  std::string join;  // For after "FROM values AS r".
};

// A query for the rows of a `from:` table's input that a probe wants, as they are stored.
std::optional<std::string> Search(StepWork& work, Scan scan, Searched searched,
                                  const std::vector<Probe>& probes) {
  const TableName& from = *work.model().definition->from;
  if (searched == Searched::kOlderRows) {
    std::set<std::string> inserted;
    for (const ScanTask& task : work.job().changes.at(from).inserted.tasks) {
      inserted.insert(task.file.location);
    }
    std::erase_if(scan.tasks,
                  [&](const ScanTask& task) { return inserted.contains(task.file.location); });
  }
  if (scan.tasks.empty()) return std::nullopt;
  scan = WithNumbers(std::move(scan));
  Engine& engine = work.engine();
  const TableInput& input = work.model().inputs.at(from);
  const std::string placed =
      AsGiven(input, AsStored(*input.table, scan, engine.Relation(scan, PlaceColumns())));
  const Relations tables = LookupsOf(work);
  const auto find = [&](bool guarded) {
    const RowQuery rules = PlacedRules(work, guarded);
    std::vector<std::string> parts;
    for (const Probe& probe : probes) {
      const std::string values = probe.values(rules, placed);
      parts.push_back(PlacesOf(
          (guarded ? engine.Stage({values, tables}) + " AS r" : Named(values, "r")) + probe.join));
    }
    return engine.Stage({Join(parts, "\nUNION ALL\n"), tables});
  };
  std::string places;
  try {
    places = find(/*guarded=*/false);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kData) throw;
    places = find(/*guarded=*/true);
  }
  work.result().bytes_read += BytesOf(scan);
  const std::string rows = RowsAt(scan, places, engine);
  if (rows.empty()) return std::nullopt;
  return Select(Quoted(Schema{.fields = ColumnsOf(*input.table)}.Names()),
                AsStored(*input.table, scan, rows) + " AS found");
}

bound::Plan PlanOf(StepWork& work, const std::vector<std::string>& columns,
                   const std::string& query) {
  return bound::Bind(work.planner().session(), Select(Quoted(columns), Named(query, "keyed")));
}

// Lets through the input's files that may look up one of `keys`.
Predicate FilterForLookup(StepWork& work, size_t place, const std::string& keys) {
  const Model& model = work.model();
  const Lookup& lookup = model.definition->lookups.at(place);
  const TableInput& looked = model.inputs.at(lookup.table);
  const LookupUse& use = model.rules->lookups.at(place);
  std::vector<std::string> values;
  std::vector<Field> fields;
  for (size_t i = 0; i < lookup.on.size(); ++i) {
    const Field& field = *looked.table->schema().Find(lookup.on[i].second);
    if (looked.types.contains(field.name) && field.type.id == TypeId::kString) continue;
    values.push_back(use.keys[i]);
    fields.push_back(field);
  }
  if (fields.empty()) return {};
  const TableName& from = *model.definition->from;
  return FilterForValues(PlanOf(work, values, use.Over(model.source.stand_in)), from,
                         model.inputs.at(from), keys, fields, work.engine());
}

Probe LookupProbe(const Model& model, size_t place, const std::string& keys) {
  const Lookup& lookup = model.definition->lookups.at(place);
  std::vector<std::string> columns = model.rules->lookups.at(place).keys;
  std::vector<std::string> matches;
  matches.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    matches.push_back(
        fmt::format("r.{} = wanted.{}", QuoteName(columns[i]), QuoteName(lookup.on[i].second)));
  }
  Append(columns, {PlaceColumns().file, PlaceColumns().row});
  return {[place, columns](const RowQuery& rules, const std::string& input) {
            return Select(Quoted(columns), Named(rules.lookups.at(place).Over(input), "keyed"));
          },
          fmt::format("\nSEMI JOIN {} AS wanted ON {}", keys, Join(matches, " AND "))};
}

std::string WithPlaces(const std::vector<std::string>& columns, const RowQuery& rules,
                       const std::string& input) {
  std::vector<std::string> items = Quoted(columns);
  for (const std::string& name : {PlaceColumns().file, PlaceColumns().row}) {
    const auto place =
        static_cast<size_t>(rules.quarantine.Find(name) - rules.quarantine.fields.data());
    items.push_back(As(QuoteName(rules.quarantine_columns.at(place)), name));
  }
  return Select(items, Named(rules.Over(input), "keyed"));
}

Probe ReferenceProbe(const ChangedReference& changed) {
  const Reference& reference = changed.reference;
  return {std::bind_front(WithPlaces, std::vector{reference.column}),
          fmt::format("\nSEMI JOIN {} AS wanted ON r.{} = wanted.{}", changed.keys,
                      QuoteName(reference.column), QuoteName(reference.key))};
}

Predicate FilterForReference(StepWork& work, const ChangedReference& changed) {
  const Model& model = work.model();
  const Reference& reference = changed.reference;
  const TableInput& known = model.inputs.at(reference.table);
  const Field& key = *known.table->schema().Find(reference.key);
  if (known.types.contains(key.name) ||
      !SameType(key.type, model.schema().Find(reference.column)->type)) {
    return {};
  }
  const TableName& from = *model.definition->from;
  return FilterForValues(PlanOf(work, {reference.column}, model.rules->Over(model.source.stand_in)),
                         from, model.inputs.at(from), changed.keys, {key}, work.engine());
}

// The rows of a `sql:` model's query that may have one of the keys.
Query QueryRowsWithKeys(StepWork& work, Scans scans, const std::string& keys) {
  const Model& model = work.model();
  std::erase_if(scans, [&](const auto& each) { return model.row_inputs.contains(each.first); });
  std::vector<Field> key = FieldsNamed(model.rules->kept, model.rules->key);
  std::erase_if(key, [&](const Field& field) {
    return !HasName(model.rules->unchanged, field.name) || field.type.nested() ||
           model.query.own_types.contains(field.name);
  });
  return {"SELECT * FROM " + Named(model.query.sql, "r") +
              (key.empty() ? "" : WithKeyIn(keys, key, work.engine())),
          work.Over(scans)};
}

}  // namespace

Relations LookupsOf(StepWork& work) {
  return work.Over(work.Changed({work.model().definition->from.value()}, {}));
}

std::string AsGiven(const TableInput& input, const std::string& stored) {
  if (input.types.empty()) return stored;
  std::vector<std::string> casts;
  for (const auto& [column, type] : input.types) {
    casts.push_back(As("CAST(" + QuoteName(column) + " AS " + type + ")", column));
  }
  return "(" + Select({"* REPLACE (" + Join(casts, ", ") + ")"}, stored + " AS stored") + ")";
}

std::string RowsLookingUp(StepWork& work, const std::map<size_t, std::string>& keys,
                          const std::vector<ChangedReference>& references, Searched searched) {
  const Model& model = work.model();
  const TableName& from = *model.definition->from;
  Predicate any{.op = Predicate::Op::kOr};
  std::vector<Probe> probes;
  for (const auto& [place, changed] : keys) {
    any.children.push_back(FilterForLookup(work, place, changed));
    probes.push_back(LookupProbe(model, place, changed));
  }
  for (const ChangedReference& changed : references) {
    any.children.push_back(FilterForReference(work, changed));
    probes.push_back(ReferenceProbe(changed));
  }
  const std::optional<std::string> rows =
      Search(work, RowsInForce(model.inputs.at(from), any), searched, probes);
  return rows ? work.engine().Stage(*rows) : "";
}

std::string CandidatesWithKeys(StepWork& work, const std::string& keys, Searched searched) {
  const Model& model = work.model();
  const RowQuery& rules = *model.rules;
  Engine& engine = work.engine();
  const std::vector<Field> key = FieldsNamed(rules.kept, rules.key);
  const bound::Plan plan = PlanOf(work, rules.key, rules.Over(model.source.stand_in));
  Scans scans;
  for (const auto& [name, input] : model.inputs) {
    if (model.definition->from && name != model.definition->from) continue;
    scans[name] = RowsInForce(input, FilterForValues(plan, name, input, keys, key, engine));
  }
  const std::string wanted = WithKeyIn(keys, key, engine);
  Query rows;
  if (const std::optional<TableName>& from = model.definition->from) {
    const std::optional<std::string> found =
        Search(work, scans.at(*from), searched, {{std::bind_front(WithPlaces, rules.key), wanted}});
    if (!found) return {};
    rows = {model.query.sql, LookupsOf(work)};
    rows.inputs[*from] = AsGiven(model.inputs.at(*from), engine.Stage(*found));
  } else {
    rows = QueryRowsWithKeys(work, std::move(scans), keys);
  }
  const std::string candidates =
      JudgeRows({model, rows}, Judging::kToCompare, engine, work.planner()).candidates;
  if (candidates.empty()) return {};
  return engine.Stage("SELECT * FROM " + candidates + " AS r" + wanted);
}

}  // namespace cupel
