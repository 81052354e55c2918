#include "transform/table_state.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "project/row_sql.h"
#include "sql/plain_form.h"
#include "table/json_columns.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

// The text for Trino is left out: it has to mean the same.
Json Words(const UserSql& sql) { return Trim(sql.text); }
Json Words(const std::optional<UserSql>& sql) { return sql ? Words(*sql) : Json(); }

Json Words(const Unique& unique) {
  Json words =
      Json::array({unique.key, unique.keep_last, Words(unique.delete_when), unique.history});
  for (const UserSql& term : unique.order_by) words.push_back(Words(term));
  if (!unique.track.empty()) words.push_back({{"track", unique.track}});
  if (unique.of_snapshots) words.push_back({{"deletes_absent", unique.deletes_absent}});
  return words;
}

// Stored hashes hold these numbers, so they never change.
int CodeOf(Rule::Outcome outcome) {
  switch (outcome) {
    case Rule::Outcome::kQuarantine:
      return 0;
    case Rule::Outcome::kDrop:
      return 1;
    case Rule::Outcome::kFlag:
      return 2;
    case Rule::Outcome::kFix:
      return 3;
    case Rule::Outcome::kFail:
      break;
  }
  return 4;
}

int CodeOf(const Check& check) {
  return std::visit(Overloaded{[](const Check::NoRows&) { return 0; },
                               [](const Check::RowCountChange&) { return 1; },
                               [](const Check::Freshness&) { return 2; },
                               [](const Check::MaxQuarantineRate&) { return 3; }},
                    check.test);
}

Json Words(const Rule& rule) {
  Json words = Json::array({rule.name, Words(rule.when), CodeOf(rule.then)});
  if (rule.skip_deletes) words.push_back("skip_deletes");
  for (const auto& [column, value] : rule.set) words.push_back(Json::array({column, Words(value)}));
  return words;
}

Json Words(const Lookup& lookup) {
  Json words = Json::array({lookup.table.ToString(), lookup.alias});
  for (const auto& [value, column] : lookup.on)
    words.push_back(Json::array({Words(value), column}));
  return words;
}

Json Words(const Check& check) {
  Json words = Json::array({check.name, check.blocks, CodeOf(check)});
  if (const auto* test = std::get_if<Check::NoRows>(&check.test)) words.push_back(Words(test->sql));
  if (const auto* test = std::get_if<Check::Freshness>(&check.test)) {
    words.push_back(Json::array({test->column, test->max_age}));
  }
  return words;
}

// Unlike its Words, the record of a rule is enough to run it again.
Json RecordOf(const UserSql& sql) {
  return sql.trino ? Json::array({sql.text, *sql.trino}) : Json(sql.text);
}

UserSql SqlOf(const Json& record) {
  if (record.is_string()) return {.text = record};
  return {.text = record.at(0), .trino = record.at(1).get<std::string>()};
}

Json RecordOf(const Rule& rule) {
  Json record = {{"name", rule.name}, {"when", RecordOf(rule.when)}, {"then", CodeOf(rule.then)}};
  if (rule.skip_deletes) record["skip_deletes"] = true;
  for (const auto& [column, value] : rule.set) {
    record["set"].push_back(Json::array({column, RecordOf(value)}));
  }
  return record;
}

Rule RuleOf(const Json& record) {
  using enum Rule::Outcome;
  Rule rule{.name = record.at("name"),
            .when = SqlOf(record.at("when")),
            .skip_deletes = record.value("skip_deletes", false)};
  for (const Rule::Outcome outcome : {kQuarantine, kDrop, kFlag, kFix, kFail}) {
    if (record.at("then") == CodeOf(outcome)) rule.then = outcome;
  }
  for (const Json& pair : record.value("set", Json::array())) {
    rule.set.emplace_back(pair.at(0), SqlOf(pair.at(1)));
  }
  return rule;
}

std::string ShortHash(const std::string& text) { return Sha256::Of(text).substr(0, 32); }

}  // namespace

Properties ColumnNotes(Properties properties) {
  std::erase_if(properties, [](const auto& property) {
    return property.first != kSqlTypesProperty && property.first != kJsonColumnsProperty;
  });
  return properties;
}

std::string DefinitionText(const DerivedTable& table) {
  Json words = {{"from", table.from ? table.from->ToString() : ""},
                {"select", Words(table.select)},
                {"sql", Words(table.sql)},
                {"unique", table.unique ? Words(*table.unique) : Json()},
                {"cluster_by", table.cluster_by}};
  for (const auto& [name, type] : table.optional_columns) words["optional"][name] = type;
  if (table.explode)
    words["explode"] = Json::array({Words(table.explode->list), table.explode->element});
  for (const Lookup& lookup : table.lookups) words["lookup"].push_back(Words(lookup));
  for (const Rule& rule : table.rules) words["rules"].push_back(Words(rule));
  for (const PartitionTerm& term : table.partition_by) {
    words["partition_by"].push_back(FormatPartitionTerm(term));
  }
  return DumpJson(words);
}

std::string DefinitionHash(const DerivedTable& table) { return ShortHash(DefinitionText(table)); }

std::string MeaningHash(DerivedTable table) {
  const auto plain = [](UserSql& sql) { sql.text = sql::PlainForm(sql.text); };
  for (std::optional<UserSql>* sql : {&table.select, &table.sql}) {
    if (*sql) plain(**sql);
  }
  for (UserSql* sql : RowExpressions(table)) plain(*sql);
  return DefinitionHash(table);
}

std::string DescriptionHash(const DerivedTable& table) {
  Json words = Json::array(
      {table.description, table.question, table.footnotes, table.ignore, table.fail_on_unmapped});
  for (const Check& check : table.checks) words.push_back(Words(check));
  for (const ColumnSpec& column : table.columns) {
    words.push_back(Json::array({column.name, column.description, column.type}));
  }
  if (table.write_mode == WriteMode::kMergeOnRead) words.push_back("merge-on-read");
  if (table.refresh == Refresh::kIncremental) words.push_back("incremental");
  return ShortHash(DumpJson(words));
}

TableState StateOf(const DerivedTable& table, const Inputs& inputs, OutsideState outside) {
  TableState state{.definition = DefinitionHash(table),
                   .meaning = MeaningHash(table),
                   .described = DescriptionHash(table),
                   .outside = std::move(outside)};
  if (HasRules(table)) {
    DerivedTable rest = table;
    state.rules = std::exchange(rest.rules, {});
    state.apart_from_rules = DefinitionHash(rest);
  }
  for (const auto& [name, input] : inputs) {
    InputState& entry = state.inputs[name];
    entry.content = input.table->content_id();
    entry.superseded = input.superseded;
    entry.set_aside = input.set_aside;
    // The field id tells a column that was dropped and added again from the one before it.
    for (const Field& field : input.table->schema().fields) {
      if (!field.doc.empty()) state.described = ShortHash(state.described + field.name + field.doc);
      entry.types[Lower(field.name)] = fmt::format("{} {}", field.id, TypeName(field.type));
      if (input.types.contains(field.name))
        entry.types[Lower(field.name)] += " " + input.types.at(field.name);
    }
  }
  return state;
}

std::string StateText(const TableState& state) {
  Json inputs = Json::array();
  for (const auto& [name, input] : state.inputs) {
    inputs.push_back({{"schema", name.schema},
                      {"table", name.name},
                      {"content", input.content},
                      {"types", input.types},
                      {"superseded", input.superseded}});
    if (!input.set_aside.empty()) inputs.back()["set_aside"] = input.set_aside;
  }
  Json moments = Json::array();
  for (const auto& [load, moment] : state.moments) {
    moments.push_back(Json::array({load, moment.last, moment.keeps}));
  }
  Json rules = Json::array();
  for (const Rule& rule : state.rules) rules.push_back(RecordOf(rule));
  return DumpJson({{"definition", state.definition},
                   {"meaning", state.meaning},
                   {"described", state.described},
                   {"rules", rules},
                   {"apart_from_rules", state.apart_from_rules},
                   {"inputs", inputs},
                   {"files", state.outside.files},
                   {"untracked", state.outside.untracked},
                   {"column_notes", state.column_notes},
                   {"held_deletes", state.held_deletes},
                   {"groups", ToJson(state.groups)},
                   {"moments", moments},
                   {"revision", state.revision}});
}

std::optional<TableState> StateOf(const RunStep* step) {
  if (step == nullptr || step->state.empty()) return std::nullopt;
  const Json json = ParseJson(step->state, "the state of " + step->table.ToString());
  if (!json.contains("definition")) return std::nullopt;
  TableState state{.definition = json.at("definition"),
                   .meaning = json.value("meaning", ""),
                   .described = json.at("described"),
                   .apart_from_rules = json.value("apart_from_rules", ""),
                   .outside = {json.value("files", decltype(OutsideState::files)()),
                               json.value("untracked", "")},
                   .column_notes = json.value("column_notes", Properties()),
                   .held_deletes = json.value("held_deletes", int64_t{0}),
                   .groups = KeptGroupsOf(json.value("groups", Json::object())),
                   .revision = json.value("revision", 0)};
  for (const Json& rule : json.value("rules", Json::array())) state.rules.push_back(RuleOf(rule));
  for (const Json& input : json.at("inputs")) {
    state.inputs[{input.at("schema"), input.at("table")}] = {
        .content = input.at("content"),
        .types = input.at("types").get<std::map<std::string, std::string>>(),
        .superseded = input.at("superseded").get<std::set<LoadId>>(),
        .set_aside = input.value("set_aside", std::set<std::string>())};
  }
  for (const Json& each : json.value("moments", Json::array())) {
    state.moments[each.at(0).get<LoadId>()] = {each.at(1), each.at(2)};
  }
  return state;
}

std::vector<TableName> ChangedInputs(const TableState& before, const TableState& now) {
  std::vector<TableName> changed;
  for (const auto& [name, input] : now.inputs) {
    const auto old = before.inputs.find(name);
    if (old == before.inputs.end() || old->second != input) changed.push_back(name);
  }
  return changed;
}

}  // namespace cupel
