#include "run/graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "project/yaml.h"
#include "run/table_error.h"
#include "table/row_view.h"
#include "transform/references.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

std::string NearestTable(const std::string& text, const std::vector<TableName>& known) {
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const TableName& table : known) names.push_back(table.ToString());
  for (const TableName& table : known) {
    if (SameName(table.name, text.substr(text.find('.') + 1))) {
      return fmt::format("did you mean \"{}\"?", table.ToString());
    }
  }
  std::string hint = DidYouMean(text, names);
  return hint.empty() && !names.empty() ? "the tables are " + Join(names, ", ") : hint;
}

Origin PlaceOfInput(const DerivedTable& table, const TableName& input) {
  for (const Lookup& lookup : table.lookups) {
    if (lookup.table == input) return lookup.origin;
  }
  if (table.sql) return table.sql->origin;
  return table.from == input ? table.key_origins.at("from") : table.origin;
}

class Sorter {
 public:
  Sorter(DraftTables& tables, Engines& engines)
      : tables_(tables), engines_(engines), project_(tables.project()) {}

  void Add(const TableName& name) {
    if (const BronzeTable* bronze = project_.FindBronze(name)) {
      if (done_.insert(name).second) graph_.bronze.push_back(bronze);
    } else if (const DerivedTable* table = ProducerOf(project_, name)) {
      Blaming(table->name, [&] { AddDerived(*table); });
    }
  }

  Graph Finish() { return std::move(graph_); }

 private:
  void AddDerived(const DerivedTable& table) {
    if (done_.contains(table.name)) return;
    const std::string name = table.name.ToString();
    if (const auto start = std::ranges::find(path_, name); start != path_.end()) {
      FailAt(table.origin,
             fmt::format("tables read each other in a circle: {} reads {}",
                         Join({start, path_.end()}, " reads "), name),
             "a table can read only tables that do not depend on it");
    }
    path_.push_back(name);
    TableNode node = NodeOf(table);
    for (const TableName& input : node.inputs) {
      RequireTable(table, input);
      Add(StoredName(input));
    }
    path_.pop_back();
    done_.insert(table.name);
    graph_.derived.push_back(std::move(node));
  }

  // An unchanged definition reads what it read before, so an idle run parses nothing.
  TableNode NodeOf(const DerivedTable& table) {
    std::set<TableName> inputs;
    OutsideState outside;
    const std::optional<TableState> state = StateOf(tables_.LastStep(table.name));
    if (state && state->definition == DefinitionHash(table) && state->revision == kRevision &&
        state->outside.empty()) {
      for (const auto& [name, input] : state->inputs) inputs.insert(name);
    } else {
      const sql::References references = ReferencesOf(table, engines_.planner().session());
      inputs = {references.tables.begin(), references.tables.end()};
      for (const std::string& file : references.files) outside.files[file];
      outside.untracked = references.untracked;
    }
    return {&table, {inputs.begin(), inputs.end()}, std::move(outside)};
  }

  void RequireTable(const DerivedTable& reader, const TableName& input) {
    const TableName stored = StoredName(input);
    if (project_.FindBronze(stored) != nullptr || ProducerOf(project_, stored) != nullptr) return;
    tables_.RequireDefined(input, PlaceOfInput(reader, input), reader.name.ToString());
    if (tables_.Find(input)) return;
    FailAt(
        PlaceOfInput(reader, input),
        fmt::format("{} reads {}, which is not a table", reader.name.ToString(), input.ToString()),
        NearestTable(input.ToString(), ProjectTables(project_)));
  }

  DraftTables& tables_;
  Engines& engines_;
  const Project& project_;
  Graph graph_;
  std::set<TableName> done_;
  std::vector<std::string> path_;
};

}  // namespace

std::vector<TableName> ProjectTables(const Project& project) {
  std::vector<TableName> names;
  names.reserve(project.bronze.size() + project.derived.size());
  for (const BronzeTable& table : project.bronze) names.push_back(table.name);
  for (const DerivedTable& table : project.derived) names.push_back(table.name);
  return names;
}

Graph OrderTables(DraftTables& tables, Engines& engines, const std::vector<std::string>& wanted) {
  const std::vector<TableName> all = ProjectTables(tables.project());
  Sorter sorter(tables, engines);
  if (wanted.empty()) {
    for (const TableName& name : all) sorter.Add(name);
  }
  for (const std::string& text : wanted) sorter.Add(ChooseTable(text, all));
  return sorter.Finish();
}

TableName ChooseTable(const std::string& text, const std::vector<TableName>& known,
                      const std::string& noun) {
  std::vector<TableName> matches;
  for (const TableName& table : known) {
    if (SameName(table.ToString(), text)) return table;
    if (SameName(table.name, text)) matches.push_back(table);
  }
  if (matches.size() == 1) return matches[0];
  const auto silver = std::ranges::find(matches, Layer::kSilver, &TableName::layer);
  if (silver != matches.end()) return *silver;
  throw Error(ErrorKind::kUsage,
              fmt::format("there is {} {} named \"{}\"", matches.empty() ? "no" : "more than one",
                          noun, text),
              NearestTable(text, known));
}

}  // namespace cupel
