#include "transform/model.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/lists.h"
#include "base/quote.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "sql/dataflow.h"
#include "sql/group_split.h"
#include "sql/kernels.h"
#include "sql/members.h"
#include "table/json_columns.h"
#include "transform/blank_columns.h"
#include "transform/descriptions.h"
#include "transform/layout.h"
#include "transform/references.h"
#include "transform/rules/guards.h"
#include "transform/rules/unreadable.h"
#include "transform/side_tables.h"
#include "transform/table_state.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

bool UsesKernels(const ModelOptions& options) {
  return options.engine == EngineKind::kDuckDb && options.method == Method::kFastest;
}

// By the names that dots can follow.
std::vector<JsonColumn> JsonColumnsOf(const TableInput& input) {
  std::vector<JsonColumn> columns;
  for (std::string& name : JsonColumns(*input.table)) {
    const bool typed = input.types.contains(name) && input.types.at(name) == "JSON";
    columns.push_back({std::move(name), typed});
  }
  for (const auto& [name, type] : input.types) {
    const bool listed = std::ranges::count(columns, name, &JsonColumn::name) > 0;
    if (type == "JSON" && !listed) columns.push_back({name, true});
  }
  return columns;
}

// Leaves the inputs declared. Dots give text after a column of type JSON too, and DuckDB's own
// would give JSON; so members are looked for while such a column stands as text.
std::string WithMembers(const std::string& query, const Inputs& inputs, duck::Planner& planner) {
  std::vector<std::string> all;
  std::vector<std::string> typed;
  Inputs as_text = inputs;
  for (auto& [name, input] : as_text) {
    for (const JsonColumn& column : JsonColumnsOf(input)) {
      all.push_back(column.name);
      if (!column.typed) continue;
      typed.push_back(column.name);
      input.types.erase(column.name);
    }
  }
  planner.Declare(ColumnsOf(as_text));
  std::string sql = sql::WithJsonMembers(planner.session(), query, all, typed);
  planner.Declare(ColumnsOf(inputs));
  return sql;
}

// Leaves `inputs` with types with which `bind` works, or throws its first failure. SQL that was
// written for the text of a UUID or a time, such as length(id), binds only on the inputs as they
// are stored; and a column with no value may be of whatever type `text` needs.
template <typename Bind>
auto WithTypesThatBind(Inputs& inputs, const std::string& text,
                       const std::vector<std::pair<std::string, std::string>>& declared,
                       const Bind& bind) {
  std::optional<decltype(bind())> bound;
  std::exception_ptr first;
  const BindFault fault = [&]() -> std::string {
    try {
      bound = bind();
      return {};
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      if (!first) first = std::current_exception();
      return error.what();
    }
  };
  if (fault().empty()) return std::move(bound).value();
  const Inputs given = inputs;
  for (auto& [name, input] : inputs) input.types.clear();
  if (!fault().empty()) {
    inputs = given;
    if (!TypeBlankColumns(inputs, text, declared, fault)) std::rethrow_exception(first);
  }
  return std::move(bound).value();
}

// The text columns of the result that are JSON, or are computed from JSON.
void NoteJsonColumns(Model& model) {
  ModelQuery& query = model.query;
  const std::vector<std::set<bound::TableColumn>> sources = SourcesOf(query.plan);
  const auto is_json = [&](const bound::TableColumn& source) {
    return HasName(JsonColumns(*model.inputs.at(source.table).table), source.column);
  };
  for (size_t i = 0; i < query.schema.fields.size(); ++i) {
    const Field& field = query.schema.fields[i];
    const auto own = query.own_types.find(field.name);
    const bool typed = own != query.own_types.end() && own->second == "JSON";
    const bool text = own == query.own_types.end() && field.type.id == TypeId::kString;
    if (typed || (text && i < sources.size() && std::ranges::any_of(sources[i], is_json))) {
      query.json_columns.push_back(field.name);
      model.source.json_columns.push_back({field.name, typed});
    }
  }
}

void BindTable(duck::Planner& planner, Model& model) {
  planner.Declare(ColumnsOf(model.inputs));
  duck::Session& session = planner.session();
  const TableName& name = *model.definition->from;
  const Table& input = *model.inputs.at(name).table;
  ModelQuery& query = model.query;
  query.sql = fmt::format("SELECT * FROM {}.{}", QuoteName(name.schema), QuoteName(name.name));
  query.plan = bound::Bind(session, query.sql);
  query.schema.fields = ColumnsOf(input);
  query.storable = Quoted(query.schema.Names());
  model.source = {.alias = input.name().name,
                  .columns = query.schema.fields,
                  .json_columns = JsonColumnsOf(model.inputs.at(name)),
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

void SplitQuery(duck::Session& session, Model& model) {
  ModelQuery& query = model.query;
  if (model.options.method == Method::kProof || !query.volatile_call.empty()) return;
  std::optional<sql::GroupSplit> split = sql::SplitAtGroups(
      session, query.sql, query.plan,
      [&](const TableName& table) { return RowsOf(RowsInForce(model.inputs.at(table))); });
  if (!split) return;
  for (sql::SplitAggregate& aggregate : split->aggregates) {
    if (UsesKernels(model.options)) aggregate.rows = sql::WithKernels(session, aggregate.rows);
  }
  query.split = std::make_shared<const sql::GroupSplit>(*std::move(split));
}

void BindQuery(duck::Planner& planner, Model& model) {
  duck::Session& session = planner.session();
  std::vector<std::string> columns;
  for (const auto& [name, input] : model.inputs) Append(columns, input.table->schema().Names());
  const UserSql& written = model.definition->sql.value();
  const Snippet parsed = ParseUserQuery(session, written, "the query");
  ModelQuery& query = model.query;
  try {
    query.sql = WithMembers(parsed.text, model.inputs, planner);
    query.reads_members = query.sql != parsed.text;
    duck::StorableQuery storable = duck::DescribeStorable(session, query.sql);
    query.schema = std::move(storable.schema);
    query.storable = std::move(storable.expressions);
    query.own_types = std::move(storable.own_types);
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
  NoteJsonColumns(model);
  if (model.options.engine == EngineKind::kTrino && written.trino) {
    query.sql = fmt::format("SELECT * FROM cupel_native_query({})", QuoteText(*written.trino));
    return;
  }
  SplitQuery(session, model);
  if (UsesKernels(model.options)) query.sql = sql::WithKernels(session, query.sql);
}

RowOptions RowOptionsOf(const Model& model) {
  RowOptions options{.native = model.options.engine == EngineKind::kTrino,
                     .kernels = UsesKernels(model.options),
                     .volatile_inputs = model.options.volatile_inputs};
  Append(options.volatile_inputs, model.volatile_columns);
  return options;
}

void NoteColumns(const SqlTypes& types, const std::vector<std::string>& json,
                 TableDefinition& table) {
  if (!types.empty()) table.properties[kSqlTypesProperty] = DumpJson(types);
  if (!json.empty()) table.properties[kJsonColumnsProperty] = DumpJson(json);
}

void BindRules(duck::Session& session, Model& model) {
  const DerivedTable& definition = *model.definition;
  for (const Lookup& lookup : definition.lookups) {
    const TableInput& input = model.inputs.at(lookup.table);
    model.source.lookups.push_back({input.table->schema(), JsonColumnsOf(input)});
  }
  const auto skips = [](const auto& input) { return input.second.skips_unreadable; };
  if (definition.sql && std::ranges::any_of(model.inputs, skips)) {
    model.source.quarantine_only = UnreadableColumns(model.query.schema);
  }
  const std::vector<TableName> named = RowReferencesOf(definition, session).tables;
  model.row_inputs = {named.begin(), named.end()};
  const RowQuery& rules =
      model.rules.emplace(BuildRowQuery(definition, model.source, RowOptionsOf(model), session));
  model.unmapped = FindUnmapped(definition, model.source, rules);
  if (definition.from) model.names_at_stake[*definition.from] = rules.names_at_stake;
  model.volatile_columns = rules.volatile_columns;
  model.volatile_rows = model.volatile_rows || rules.volatile_rows;
}

}  // namespace

Model BindModel(const DerivedTable& definition, Inputs inputs, const ModelOptions& options,
                duck::Planner& planner) {
  if (UsesKernels(options)) planner.session().instance().functions();
  SkipUnreadable(definition, inputs);
  const std::vector<std::pair<std::string, std::string>> declared = {
      definition.optional_columns.begin(), definition.optional_columns.end()};
  return WithTypesThatBind(inputs, DefinitionText(definition), declared, [&] {
    Model model{.definition = &definition, .options = options, .inputs = inputs};
    (definition.from ? BindTable : BindQuery)(planner, model);
    if (HasRules(definition)) BindRules(planner.session(), model);
    return model;
  });
}

bool HaveJson(const Inputs& inputs) {
  return std::ranges::any_of(
      inputs, [](const auto& input) { return !JsonColumnsOf(input.second).empty(); });
}

std::string BindCheck(const std::string& query, Inputs& inputs, duck::Planner& planner) {
  return WithTypesThatBind(inputs, query, {}, [&] {
    std::string sql = WithMembers(query, inputs, planner);
    planner.session().Describe(sql);
    return sql;
  });
}

RowQuery GuardedRules(const Model& model, duck::Planner& planner) {
  RowOptions options = RowOptionsOf(model);
  options.guarded = true;
  return BuildRowQuery(*model.definition, model.source, options, planner.session());
}

std::vector<TableDefinition> DefinitionsOf(const Model& model) {
  std::vector<TableDefinition> definitions = {
      DefinitionOf(*model.definition, Described(model, model.schema()))};
  if (!model.rules) {
    NoteColumns(model.query.own_types, model.query.json_columns, definitions[0]);
    return definitions;
  }
  NoteColumns(model.rules->own_types, model.rules->json_columns, definitions[0]);
  const std::string name = model.definition->name.ToString();
  const WriteMode mode = model.definition->write_mode;
  definitions.push_back(SideDefinition(model.rules->quarantine,
                                       "The rows that the rules of " + name + " set aside.", mode));
  definitions.push_back(
      SideDefinition(model.rules->kept, "The changes that deleted a key of " + name + ".", mode));
  std::vector<std::string> json;
  json.reserve(model.rules->quarantine_json.size());
  for (const JsonColumn& column : model.rules->quarantine_json) json.push_back(column.name);
  NoteColumns(model.rules->quarantine_types, json, definitions[1]);
  definitions.resize(TablesOf(*model.definition).size());
  return definitions;
}

}  // namespace cupel
