#include "run/lineage.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "run/draft_tables.h"
#include "run/engines.h"
#include "sql/dataflow.h"
#include "table/row_view.h"
#include "transform/references.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

using Sources = std::map<std::string, std::set<ColumnName>>;

Sources SourcesByName(const bound::Plan& plan, const std::vector<std::string>& names) {
  Sources sources;
  const std::vector<std::set<bound::TableColumn>> found = SourcesOf(plan);
  for (size_t i = 0; i < found.size(); ++i) {
    for (const auto& [table, column] : found[i])
      sources[Lower(names.at(i))].insert({StoredName(table), column});
  }
  return sources;
}

Sources StoredColumns(const TablePtr& table, Sources sources) {
  Sources columns;
  if (!table) return columns;
  for (const Field& field : table->schema().fields)
    columns[field.name] = sources[Lower(field.name)];
  return columns;
}

// Fills in the columns of a model's tables, from the plan of all that a run computes for them.
void AddColumns(const DerivedTable& table, const std::vector<TableName>& named, DraftTables& tables,
                Engines& engines, std::map<TableName, TableLineage>& lineage) {
  const Inputs inputs = tables.InputsFor(named);
  const Model model = BindModel(table, inputs, {.method = Method::kProof}, engines.planner());
  const Sources given = SourcesByName(model.query.plan, model.query.schema.Names());
  Sources kept = given;
  if (model.rules) {
    duck::Session& session = engines.planner().session();
    const std::string sql = model.rules->Over(model.source.stand_in);
    std::vector<std::string> names;
    for (duck::ColumnType& column : session.Describe(sql)) names.push_back(std::move(column.name));
    kept = SourcesByName(bound::Bind(session, sql), names);
  }
  for (const TableName& name : TablesOf(table)) {
    lineage[name].columns =
        StoredColumns(tables.Find(name), name == QuarantineOf(table.name) ? given : kept);
  }
}

}  // namespace

std::map<TableName, TableLineage> ReadLineage(Lakehouse& lakehouse) {
  DraftTables tables(lakehouse);
  Engines engines(lakehouse);
  return ReadLineage(tables, engines);
}

std::map<TableName, TableLineage> ReadLineage(DraftTables& tables, Engines& engines) {
  std::map<TableName, TableLineage> lineage;
  for (const DerivedTable& table : tables.project().derived) {
    std::vector<TableName>& reads = lineage[table.name].reads;
    try {
      const std::vector<TableName> named = ReferencesOf(table, engines.planner().session()).tables;
      for (const TableName& input : named) {
        if (std::ranges::count(reads, StoredName(input)) == 0) reads.push_back(StoredName(input));
      }
      for (const TableName& name : TablesOf(table)) {
        lineage[name] = {reads, StoredColumns(tables.Find(name), {})};
      }
      if (std::ranges::all_of(
              reads, [&](const TableName& name) { return tables.Find(name) != nullptr; })) {
        AddColumns(table, named, tables, engines, lineage);
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      engines.context().log.Debug(error.what());  // The next run reports it.
    }
  }
  return lineage;
}

}  // namespace cupel
