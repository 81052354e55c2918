#include "transform/table_state.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"

namespace cupel {
namespace {

// The text for Trino is left out: it has to mean the same.
Json Words(const UserSql& sql) { return Trim(sql.text); }
Json Words(const std::optional<UserSql>& sql) { return sql ? Words(*sql) : Json(); }

Json Words(const Unique& unique) {
  Json words =
      Json::array({unique.key, unique.keep_last, Words(unique.delete_when), unique.history});
  for (const UserSql& term : unique.order_by) words.push_back(Words(term));
  return words;
}

Json Words(const Rule& rule) {
  Json words = Json::array({rule.name, Words(rule.when), static_cast<int>(rule.then)});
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
  Json words = Json::array({check.name, check.blocks, check.test.index()});
  if (const auto* test = std::get_if<Check::NoRows>(&check.test)) words.push_back(Words(test->sql));
  if (const auto* test = std::get_if<Check::Freshness>(&check.test)) {
    words.push_back(Json::array({test->column, test->max_age}));
  }
  return words;
}

std::string ShortHash(const Json& words) { return Sha256::Of(DumpJson(words)).substr(0, 32); }

// The latest snapshot that has those rows, so that a compaction since is no change.
const Snapshot* SnapshotWith(SnapshotId content, const Table& now, const Table* before) {
  if (before != nullptr && before->content_id() == content) return before->current_snapshot();
  return now.FindContent(content);
}

}  // namespace

std::string DefinitionHash(const DerivedTable& table) {
  Json words = {{"from", table.from ? table.from->ToString() : ""},
                {"select", Words(table.select)},
                {"sql", Words(table.sql)},
                {"unique", table.unique ? Words(*table.unique) : Json()},
                {"cluster_by", table.cluster_by}};
  for (const auto& [name, type] : table.optional_columns) words["optional"][name] = type;
  for (const Lookup& lookup : table.lookups) words["lookup"].push_back(Words(lookup));
  for (const Rule& rule : table.rules) words["rules"].push_back(Words(rule));
  for (const PartitionTerm& term : table.partition_by) {
    words["partition_by"].push_back(FormatPartitionTerm(term));
  }
  return ShortHash(words);
}

std::string DescriptionHash(const DerivedTable& table) {
  Json words = Json::array(
      {table.description, table.question, table.footnotes, table.ignore, table.fail_on_unmapped});
  for (const Check& check : table.checks) words.push_back(Words(check));
  return ShortHash(words);
}

TableState StateNow(const DerivedTable& table, const std::vector<TableName>& inputs,
                    Workbench& bench) {
  TableState state{.definition = DefinitionHash(table), .described = DescriptionHash(table)};
  for (const TableName& name : inputs) {
    const TablePtr input = bench.Find(name);
    InputState& entry = state.inputs[name];
    entry.content = input->content_id();
    // The field id tells a column that was dropped and added again from the one before it.
    for (const Field& field : input->schema().fields) {
      entry.types[Lower(field.name)] = fmt::format("{} {}", field.id, TypeName(field.type));
    }
    if (table.name.layer() == Layer::kSilver) entry.superseded = bench.Superseded(name);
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
  }
  return DumpJson(
      {{"definition", state.definition}, {"described", state.described}, {"inputs", inputs}});
}

std::optional<TableState> StateOf(const RunStep* step) {
  if (step == nullptr || step->state.empty()) return std::nullopt;
  const Json json = ParseJson(step->state, "the state of " + step->table.ToString());
  if (!json.contains("definition")) return std::nullopt;
  TableState state{.definition = json.at("definition"), .described = json.at("described")};
  for (const Json& input : json.at("inputs")) {
    state.inputs[{input.at("schema"), input.at("table")}] = {
        .content = input.at("content"),
        .types = input.at("types").get<std::map<std::string, std::string>>(),
        .superseded = input.at("superseded").get<std::set<LoadId>>()};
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

std::optional<InputChange> ChangeSince(const TableName& input, SnapshotId content,
                                       Workbench& bench) {
  const TablePtr table = bench.Find(input);
  const Scan nothing = table->PlanScan({.filter = {.op = Predicate::Op::kFalse}});
  InputChange change{nothing, nothing};
  if (table->content_id() == content) return change;
  const TablePtr before = bench.Before(input);
  const Snapshot* from = content == 0 ? nullptr : SnapshotWith(content, *table, before.get());
  if (content != 0 && from == nullptr) return std::nullopt;

  const auto take = [&](std::vector<DataFile>& files, Scan& scan) {
    for (DataFile& file : files) {
      if (file.content != FileContent::kData || file.spec_id != table->spec().id) return false;
      ScanTask& task = scan.tasks.emplace_back(ScanTask{.file = std::move(file)});
      for (size_t i = 0; i < table->spec().fields.size(); ++i) {
        const PartitionField& field = table->spec().fields[i];
        if (field.transform.kind != Transform::Kind::kIdentity) continue;
        task.constants[field.source_id] = task.file.partition.at(i);
      }
    }
    return true;
  };
  FileChanges files = table->Diff(from, table->current_snapshot());
  if (!take(files.added, change.added) || !take(files.removed, change.removed)) return std::nullopt;
  return change;
}

}  // namespace cupel
