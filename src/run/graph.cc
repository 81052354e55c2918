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

Origin PlaceOfInput(const DerivedTable& table, const TableName& input) {
  for (const Lookup& lookup : table.lookups) {
    if (lookup.table == input) return lookup.origin;
  }
  if (table.sql) return table.sql->origin;
  return table.from == input ? table.key_origins.at("from") : table.origin;
}

class Sorter {
 public:
  Sorter(DraftTables& tables, Engines& engines, std::set<TableName> failed)
      : tables_(tables),
        engines_(engines),
        project_(tables.project()),
        failed_(std::move(failed)) {}

  // False if it is held back.
  bool Add(const TableName& name) {
    if (const BronzeTable* bronze = project_.FindBronze(name)) {
      if (failed_.contains(name)) return false;
      if (done_.emplace(name, true).second) graph_.bronze.push_back(bronze);
    } else if (const DerivedTable* table = ProducerOf(project_, name)) {
      if (failed_.contains(table->name)) return false;
      return Blaming(table->name, [&] { return AddDerived(*table); });
    }
    return true;
  }

  Graph Finish() { return std::move(graph_); }

  // The selector's tables, with all that they read or feed if it asks for those.
  std::set<TableName> Reach(const Selector& selector) {
    std::set<TableName> reached(selector.tables.begin(), selector.tables.end());
    if (!selector.upstream && !selector.downstream) return reached;
    std::multimap<TableName, TableName> reads;
    std::multimap<TableName, TableName> feeds;
    for (const DerivedTable& table : project_.derived) {
      if (failed_.contains(table.name)) continue;
      for (const TableName& input : Blaming(table.name, [&] { return NodeOf(table); }).inputs) {
        const DerivedTable* producer = ProducerOf(project_, StoredName(input));
        const TableName source = producer != nullptr ? producer->name : StoredName(input);
        reads.emplace(table.name, source);
        feeds.emplace(source, table.name);
      }
    }
    if (selector.upstream) reached.merge(Closure(selector.tables, reads));
    if (selector.downstream) reached.merge(Closure(selector.tables, feeds));
    return reached;
  }

 private:
  bool AddDerived(const DerivedTable& table) {
    if (done_.contains(table.name)) return done_.at(table.name);
    const std::string name = table.name.ToString();
    if (const auto start = std::ranges::find(path_, name); start != path_.end()) {
      FailAt(table.origin,
             fmt::format("tables read each other in a circle: {} reads {}",
                         Join({start, path_.end()}, " reads "), name),
             "a table can read only tables that do not depend on it");
    }
    path_.push_back(name);
    TableNode node = NodeOf(table);
    bool free = true;
    for (const TableName& input : node.inputs) {
      RequireTable(table, input);
      free = Add(StoredName(input)) && free;
    }
    path_.pop_back();
    if (free) {
      graph_.derived.push_back(std::move(node));
    } else {
      graph_.held_back.push_back(table.name);
    }
    return done_[table.name] = free;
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
  const std::set<TableName> failed_;
  Graph graph_;
  std::map<TableName, bool> done_;  // Whether each is in the graph.
  std::vector<std::string> path_;
};

}  // namespace

std::set<TableName> Closure(std::vector<TableName> next,
                            const std::multimap<TableName, TableName>& edges) {
  std::set<TableName> reached;
  while (!next.empty()) {
    const auto [first, last] = edges.equal_range(next.back());
    next.pop_back();
    for (auto edge = first; edge != last; ++edge) {
      if (reached.insert(edge->second).second) next.push_back(edge->second);
    }
  }
  return reached;
}

Graph OrderTables(DraftTables& tables, Engines& engines, const std::vector<std::string>& wanted,
                  const std::set<TableName>& failed) {
  Sorter sorter(tables, engines, failed);
  if (wanted.empty()) {
    for (const TableName& name : ProjectTables(tables.project())) sorter.Add(name);
  }
  for (const std::string& text : wanted) {
    Selector selector = ParseSelector(text, tables.project());
    selector.upstream = false;  // Add follows that way, and parses no other table.
    for (const TableName& name : sorter.Reach(selector)) sorter.Add(name);
  }
  return sorter.Finish();
}

std::set<TableName> SelectedTables(const Selector& selector, DraftTables& tables,
                                   Engines& engines) {
  return Sorter(tables, engines, {}).Reach(selector);
}

}  // namespace cupel
