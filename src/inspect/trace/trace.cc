#include "inspect/trace/trace.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "catalog/load_search.h"
#include "inspect/trace/behind.h"
#include "inspect/trace/fates.h"
#include "inspect/trace/files_read.h"
#include "sql/compose.h"
#include "sql/functions.h"
#include "sql/members.h"
#include "table/json_columns.h"
#include "table/provenance.h"
#include "table/row_view.h"
#include "transform/side_tables.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

// The condition may come from someone who can read this table and nothing else.
std::string ConditionSql(const std::string& text, const TablePtr& table, duck::Planner& planner) {
  const Snippet condition = ParseSnippet(planner.session(), text);
  const auto refused = [](const syntax::Node& node) {
    return node.kind == syntax::Node::Kind::kSubquery ||
           sql::Has(node.function(), sql::Trait::kInspects);
  };
  if (syntax::Find(condition.tree, refused) != nullptr) {
    throw Error(ErrorKind::kUsage, "the condition may read only the table's own columns",
                "find the values with `cupel sql`, then name them here");
  }
  const TableName& name = table->name();
  planner.Declare(ColumnsOf({{name, {.table = table}}}));
  const std::string lead =
      fmt::format("FROM {}.{} WHERE ", QuoteName(name.schema), QuoteName(name.name));
  return sql::WithJsonMembers(planner.session(), lead + "(" + condition.text + ")",
                              JsonColumns(*table))
      .substr(lead.size());
}

class Tracer {
 public:
  Tracer(Lakehouse& lakehouse, const TraceRequest& request)
      : request_(request),
        catalog_(lakehouse.catalog()),
        tables_(lakehouse),
        engines_(lakehouse),
        table_(lakehouse.warehouse().Get(request.table)) {
    for (TableNode& node : OrderTables(tables_, engines_).derived) {
      const auto exists = [&](const TableName& name) { return tables_.Find(name) != nullptr; };
      if (exists(node.table->name) && std::ranges::all_of(node.inputs, exists))
        nodes_.push_back(std::move(node));
    }
    const DerivedTable* producer = ProducerOf(lakehouse.project(), table_->name());
    const auto node = std::ranges::find(nodes_, producer, &TableNode::table);
    if (node != nodes_.end()) node_ = &*node;
  }

  TraceResult Trace() {
    const std::string condition = ConditionSql(request_.where, table_, engines_.planner());
    const TableName& name = table_->name();
    const std::string stored =
        RelationsFor(fmt::format("FROM {}.{} WHERE {}", QuoteName(name.schema),
                                 QuoteName(name.name), condition),
                     {{name, {.table = table_}}}, engines_)
            .at(name);
    std::string traced = Pick(stored, condition);
    const bool is_silver =
        node_ != nullptr && node_->table->name == table_->name() && node_->table->from;
    if (result_.rows.empty() && is_silver &&
        std::ranges::all_of(node_->inputs, [&](const auto& input) { return MayRead(input); })) {
      traced = Pick(AllRowsComputed(), condition);
    }
    if (HasRowIds(*table_)) FollowIds();
    if (node_ != nullptr && node_->table->sql && !result_.rows.empty()) {
      FindRowsBehind(*node_, traced, {request_, nodes_, tables_, engines_, catalog_}, result_.rows);
    }
    return std::move(result_);
  }

 private:
  bool MayRead(const TableName& table) const {
    return !request_.may_read || request_.may_read(StoredName(table));
  }

  // Takes the matching rows into the result, and returns a relation of them.
  std::string Pick(const std::string& relation, const std::string& condition) {
    const std::string order =
        HasRowIds(*table_) ? fmt::format("ORDER BY {}, {}", kLoadIdColumn, kRowColumn) : "";
    const std::string number = QuoteName(kTracedColumn);
    const std::string picked = engines_.engine().Stage(fmt::format(
        "SELECT *, row_number() OVER ({0}) - 1 AS {1} FROM (FROM {2} AS {3} WHERE {4} {0} LIMIT "
        "{5}) AS picked",
        order, number, relation, QuoteName(table_->name().name), condition, request_.limit + 1));
    Rows rows = engines_.engine().Fetch(
        fmt::format("SELECT * EXCLUDE ({0}) FROM {1} AS picked ORDER BY {0}", number, picked));
    result_ = {.table = table_->name(), .truncated = std::cmp_greater(rows.size(), request_.limit)};
    if (result_.truncated) rows.cells.pop_back();
    for (Json& values : RowsAsJson(rows)) result_.rows.push_back({.values = std::move(values)});
    return fmt::format("(FROM {} AS picked WHERE {} < {})", picked, number, request_.limit);
  }

  std::string AllRowsComputed() {
    const DerivedTable& table = *node_->table;
    const Model model =
        BindModel(table, tables_.InputsFor(node_->inputs), engines_.options(), engines_.planner());
    const RowQuery query = GuardedRules(model, engines_.planner());
    const TableInput& input = model.inputs.at(*table.from);
    const std::string rows = RelationOf(engines_.engine(), input, input.table->PlanScan());
    return engines_.engine().Stage(
        {Select(Quoted(query.kept.Names()), Named(query.Over(rows), "judged")),
         RelationsOf(engines_.engine(), model.inputs)});
  }

  void FollowIds() {
    std::vector<RowId> ids;
    for (TracedRow& row : result_.rows) {
      const Json& load = row.values.at(kLoadIdColumn);
      const Json& place = row.values.at(kRowColumn);
      if (!load.is_number() || !place.is_number()) continue;
      ids.emplace_back(load, place);
      row.origin = Completed({.load = load, .row = place});
    }
    for (const TableNode& node : nodes_) {
      const DerivedTable& table = *node.table;
      if (!table.from || !HasRowIds(*tables_.Find(*table.from)) ||
          !HasRowIds(*tables_.Find(table.name)))
        continue;
      if (&node != node_ && !MayRead(table.name)) continue;
      auto fates = FatesOf(node, ids, tables_, engines_, catalog_);
      for (TracedRow& row : result_.rows) {
        if (!row.origin) continue;
        const Json item = row.values.value(kItemColumn, Json());
        for (RowFate fate : fates[{row.origin->load, row.origin->row}]) {
          if (&node == node_ && fate.item && item.is_number() && item != *fate.item) continue;
          if (fate.beaten_by) fate.beaten_by = Completed(*fate.beaten_by);
          if (!MayRead(table.name)) fate.resolved_by.reset();
          if (fate.resolved_by) fate.resolved_by = Completed(*fate.resolved_by);
          row.fates.push_back(std::move(fate));
        }
      }
    }
  }

  RowOrigin Completed(RowOrigin origin) {
    if (!loads_.contains(origin.load)) loads_[origin.load] = FindLoads(catalog_, {origin.load});
    const std::vector<Load>& found = loads_.at(origin.load);
    if (found.empty()) return origin;
    return {origin.load, origin.row, found[0].source, found[0].run, found[0].ingested_at};
  }

  const TraceRequest& request_;
  Catalog& catalog_;
  DraftTables tables_;
  Engines engines_;
  std::map<LoadId, std::vector<Load>> loads_;  // The one with that id, or none.
  TablePtr table_;
  std::vector<TableNode> nodes_;  // Those that have been built.
  const TableNode* node_ = nullptr;
  TraceResult result_;
};

Json ToJson(const std::optional<RowOrigin>& origin) {
  if (!origin) return nullptr;
  return {{"file", origin->file},
          {"row", origin->row},
          {"load", origin->load},
          {"run", origin->run},
          {"ingested_at", FormatIso(origin->ingested_at)}};
}

Json ToJson(const RowsBehind& behind) {
  Json files = Json::array();
  for (const auto& [file, rows] : behind.files) files.push_back({{"file", file}, {"rows", rows}});
  Json further = Json::array();
  for (const RowsBehind& input : behind.behind) further.push_back(ToJson(input));
  return {{"table", behind.table.ToString()},
          {"rows", behind.rows},
          {"exact", behind.exact},
          {"files", std::move(files)},
          {"sample", behind.sample},
          {"behind", std::move(further)}};
}

}  // namespace

TraceResult Trace(Lakehouse& lakehouse, const TraceRequest& request) {
  if (request.may_read && !request.may_read(request.table)) {
    throw Error(ErrorKind::kDenied, "this role may not read " + request.table.ToString());
  }
  return Tracer(lakehouse, request).Trace();
}

Json ToJson(const TraceResult& trace) {
  Json rows = Json::array();
  for (const TracedRow& row : trace.rows) {
    Json fates = Json::array();
    for (const RowFate& fate : row.fates) {
      fates.push_back({{"table", fate.table.ToString()},
                       {"fate", fate.fate},
                       {"rules", fate.rules},
                       {"beaten_by", ToJson(fate.beaten_by)}});
      if (fate.resolved_by) fates.back()["resolved_by"] = ToJson(fate.resolved_by);
      if (fate.item) fates.back()["item"] = *fate.item;
    }
    Json behind = Json::array();
    for (const RowsBehind& input : row.behind) behind.push_back(ToJson(input));
    rows.push_back({{"values", row.values},
                    {"origin", ToJson(row.origin)},
                    {"fates", std::move(fates)},
                    {"behind", std::move(behind)}});
  }
  return {
      {"table", trace.table.ToString()}, {"rows", std::move(rows)}, {"truncated", trace.truncated}};
}

}  // namespace cupel
