#include "transform/model.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "base/quote.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "sql/dataflow.h"
#include "sql/kernels.h"
#include "sql/members.h"
#include "table/json_columns.h"
#include "transform/layout.h"
#include "transform/references.h"
#include "transform/rules/guards.h"
#include "transform/side_tables.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

bool UsesKernels(const ModelOptions& options) {
  return options.engine == EngineKind::kDuckDb && options.method == Method::kFastest;
}

void BindTable(const Table& input, duck::Session& session, Model& model) {
  const TableName& name = *model.definition->from;
  ModelQuery& query = model.query;
  query.sql = fmt::format("SELECT * FROM {}.{}", QuoteName(name.schema), QuoteName(name.name));
  query.plan = bound::Bind(session, query.sql);
  query.schema.fields = ColumnsOf(input);
  query.storable = Quoted(query.schema.Names());
  model.source = {.alias = input.name().name,
                  .columns = query.schema.fields,
                  .json_columns = JsonColumns(input),
                  .stand_in = "(" + query.sql + ")",
                  .is_bronze = name.layer() == Layer::kBronze && input.pipeline_owned()};
}

void NoteVolatility(const syntax::Node& tree, Model& model) {
  ModelQuery& query = model.query;
  const bound::Volatility found = FindVolatility(query.plan, model.options.volatile_inputs);
  for (size_t i = 0; i < found.columns.size(); ++i) {
    if (found.columns[i]) model.volatile_columns.push_back(query.schema.fields.at(i).name);
  }
  // DuckDB computes some calls as it binds, as in a LIMIT, and its plan then shows only the value.
  const std::string written = syntax::VolatileCall(tree);
  query.volatile_call = written.empty() ? found.call : written;
  const bool hidden = query.plan.known()
                          ? !written.empty() && found.call.empty()
                          : !written.empty() || !model.options.volatile_inputs.empty();
  const auto samples = [](const syntax::Node& node) { return node.sampled; };
  model.volatile_rows = found.rows || hidden || syntax::Find(tree, samples) != nullptr;
}

void BindQuery(const Inputs& inputs, duck::Session& session, Model& model) {
  std::vector<std::string> columns;
  std::vector<std::string> json_columns;
  for (const auto& [name, input] : inputs) {
    Append(columns, input.table->schema().Names());
    Append(json_columns, JsonColumns(*input.table));
  }
  const UserSql& written = model.definition->sql.value();
  const Snippet parsed = ParseUserQuery(session, written, "the query");
  ModelQuery& query = model.query;
  try {
    query.sql = sql::WithJsonMembers(session, parsed.text, json_columns);
    duck::StorableQuery storable = duck::DescribeStorable(session, query.sql);
    query.schema = std::move(storable.schema);
    query.storable = std::move(storable.expressions);
    query.plan = bound::Bind(session, query.sql);
  } catch (const Error& error) {
    FailInSql(error, written, "the query", columns);
  }
  NoteVolatility(parsed.tree, model);
  for (const bound::Rel& rel : query.plan.rels) {
    const auto* read = rel.As<bound::Read>();
    if (read == nullptr) continue;
    for (const auto& column : read->columns)
      model.names_at_stake[read->table].push_back(column.name);
  }
  model.source = {.alias = model.definition->name.name,
                  .columns = query.schema.fields,
                  .stand_in = "(\n" + query.sql + "\n)"};
  if (UsesKernels(model.options)) query.sql = sql::WithKernels(session, query.sql);
  if (model.options.engine == EngineKind::kTrino && written.trino) {
    query.sql = fmt::format("SELECT * FROM cupel_native_query({})", QuoteText(*written.trino));
  }
}

RowOptions RowOptionsOf(const Model& model) {
  RowOptions options{.native = model.options.engine == EngineKind::kTrino,
                     .kernels = UsesKernels(model.options),
                     .volatile_inputs = model.options.volatile_inputs};
  Append(options.volatile_inputs, model.volatile_columns);
  return options;
}

}  // namespace

Model BindModel(const DerivedTable& definition, const Inputs& inputs, const ModelOptions& options,
                duck::Planner& planner) {
  planner.Declare(ColumnsOf(inputs));
  duck::Session& session = planner.session();
  if (UsesKernels(options)) session.instance().functions();
  Model model{.definition = &definition, .options = options};
  if (definition.from) {
    BindTable(*inputs.at(*definition.from).table, session, model);
  } else {
    BindQuery(inputs, session, model);
  }
  if (!HasRules(definition)) return model;

  for (const Lookup& lookup : definition.lookups) {
    model.source.lookups.push_back(inputs.at(lookup.table).table->schema());
  }
  const std::vector<TableName> named = RowReferencesOf(definition, session).tables;
  model.row_inputs = {named.begin(), named.end()};
  const RowQuery& rules =
      model.rules.emplace(BuildRowQuery(definition, model.source, RowOptionsOf(model), session));
  model.unmapped = FindUnmapped(definition, model.source, rules);
  if (definition.from) model.names_at_stake[*definition.from] = rules.names_at_stake;
  model.volatile_columns = rules.volatile_columns;
  model.volatile_rows = model.volatile_rows || rules.volatile_rows;
  return model;
}

RowQuery GuardedRules(const Model& model, duck::Planner& planner) {
  RowOptions options = RowOptionsOf(model);
  options.guarded = true;
  return BuildRowQuery(*model.definition, model.source, options, planner.session());
}

std::vector<TableDefinition> DefinitionsOf(const Model& model) {
  std::vector<TableDefinition> definitions = {DefinitionOf(*model.definition, model.schema())};
  if (!model.rules) return definitions;
  const std::string name = model.definition->name.ToString();
  definitions.push_back(SideDefinition(model.rules->quarantine,
                                       "The rows that the rules of " + name + " set aside."));
  definitions.push_back(
      SideDefinition(model.rules->kept, "The changes that deleted a key of " + name + "."));
  definitions.resize(TablesOf(*model.definition).size());
  return definitions;
}

}  // namespace cupel
