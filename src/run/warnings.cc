#include "run/warnings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "sql/text_order.h"
#include "table/row_view.h"

namespace cupel {
namespace {

// Empty for a load that lists none, as a stream's does.
std::vector<std::string> ColumnsIn(const Load& load) {
  if (load.detail.empty() || load.rows == 0) return {};
  return ParseJson(load.detail, "a load's detail").value("columns", std::vector<std::string>());
}

bool Lacks(const std::vector<std::string>& columns, const std::string& column) {
  return !columns.empty() && !HasName(columns, column);
}

std::vector<std::string> ColumnsRead(const Model& model, const TableName& input) {
  std::vector<std::string> read;
  if (input == model.definition->from) {
    read = model.rules->names_read;
  } else if (model.names_at_stake.contains(input)) {
    read = model.names_at_stake.at(input);
  }
  std::vector<std::string> columns = model.inputs.at(input).table->schema().Names();
  std::erase_if(columns, [&](const std::string& column) {
    return column.starts_with('_') || !HasName(read, column) ||
           std::ranges::any_of(model.definition->optional_columns, [&](const auto& optional) {
             return SameName(optional.first, column);
           });
  });
  return columns;
}

// The loads of `run` that begin a stretch without the column. A column that no file has, such as a
// folder's, is not missing.
std::vector<const Load*> FirstToLack(const std::string& column, const std::vector<Load>& loads,
                                     const std::vector<std::vector<std::string>>& columns,
                                     RunId run) {
  std::vector<const Load*> first;
  bool lacked = false;
  bool had = false;
  for (size_t i = 0; i < loads.size(); ++i) {
    if (columns[i].empty()) continue;
    const bool lacks = Lacks(columns[i], column);
    if (lacks && !lacked && loads[i].run == run) first.push_back(&loads[i]);
    lacked = lacks;
    had = had || !lacks;
  }
  return had ? first : std::vector<const Load*>();
}

}  // namespace

std::vector<Warning> TypeChanges(const Model& model, const Table* before) {
  std::vector<Warning> warnings;
  if (before == nullptr) return warnings;
  for (const Field& field : model.schema().fields) {
    const Field* was = before->schema().Find(field.name);
    if (was == nullptr || SameType(was->type, field.type)) continue;
    warnings.push_back(
        {before->name(), "type " + field.name + " " + TypeName(field.type),
         fmt::format("the column {} of {} changes its type from {} to {}, for every reader too; a "
                     "cast in {} would hold it",
                     field.name, before->name().ToString(), duck::SqlType(was->type),
                     duck::SqlType(field.type), model.definition->origin.file)});
  }
  return warnings;
}

std::vector<Warning> MissingColumns(const Model& model, RunId run, DraftTables& tables) {
  const DerivedTable& table = *model.definition;
  std::vector<Warning> warnings;
  for (const auto& [input, ignored] : model.inputs) {
    const std::vector<std::string> read = ColumnsRead(model, input);
    const auto lacks_any = [&](const Load& load) {
      const std::vector<std::string> columns =
          load.table == StoredName(input) ? ColumnsIn(load) : std::vector<std::string>();
      return std::ranges::any_of(read, [&](const auto& column) { return Lacks(columns, column); });
    };
    if (std::ranges::none_of(tables.new_loads(), lacks_any)) continue;
    const std::vector<Load> loads = tables.Loads(StoredName(input));
    std::vector<std::vector<std::string>> columns;
    columns.reserve(loads.size());
    for (const Load& load : loads) columns.push_back(ColumnsIn(load));
    std::map<std::string, std::vector<std::string>> by_file;
    for (const std::string& column : read) {
      const std::vector<const Load*> first = FirstToLack(column, loads, columns, run);
      if (!first.empty()) by_file[first[0]->source].push_back(column);
    }
    for (const auto& [file, missing] : by_file) {
      warnings.push_back(
          {table.name, "missing " + Join(missing, " "),
           fmt::format(
               "{} lacks {}, which {} reads, and now gets as NULL{}", file, Join(missing, ", "),
               table.name.ToString(),
               table.from ? "; if that is as it should be, list it under `optional:`" : "")});
    }
  }
  return warnings;
}

std::vector<Warning> DoubtfulSnapshots(const Model& model, const Standing& standing,
                                       DraftTables& tables) {
  const DerivedTable& table = *model.definition;
  std::vector<Warning> warnings;
  if (!table.unique || !table.unique->deletes_absent) return warnings;
  const TableName& from = table.from.value();
  const auto warn = [&](const std::string& file, const std::string& what) {
    warnings.push_back({table.name, "snapshot " + file,
                        fmt::format("{}: {} {}", table.name.ToString(), file, what)});
  };
  const TableInput& input = model.inputs.at(from);
  const bool knew = standing.before && standing.before->inputs.contains(from);
  for (const std::string& file : input.set_aside) {
    if (knew && standing.before->inputs.at(from).set_aside.contains(file)) continue;
    warn(file,
         "is set aside; if its name tells its snapshot, that deletes nobody until the file is "
         "mended or removed");
  }
  for (const Load& load : tables.new_loads()) {
    if (load.table != from || input.superseded.contains(load.id)) continue;
    const auto moment = standing.now.moments.find(load.id);
    const int64_t problems =
        ParseJson(load.detail, "a load's detail").value("problems", int64_t{0});
    if (moment == standing.now.moments.end() || !moment->second.keeps) {
      warn(load.source,
           fmt::format("{}; a snapshot with no rows deletes nobody",
                       load.rows == 0 ? "is empty" : "has no row that passes the rules"));
    } else if (problems > 0) {
      warn(load.source, fmt::format("has {}; a key that cannot be read there counts as absent",
                                    Counted(problems, "unreadable row")));
    }
  }
  return warnings;
}

Warning HeldBackDeletes(const DerivedTable& table, int64_t rows) {
  return {table.name, "deletes",
          fmt::format("{} quarantined {}, so what they delete still stands; if a delete holds only "
                      "its key, give the rule `skip_deletes: true`",
                      table.name.ToString(), Counted(rows, "delete"))};
}

std::vector<Warning> TextOrders(const Model& model, duck::Planner& planner) {
  std::set<std::string> members;
  if (model.query.reads_members) members = MembersOrderedAsText(model.query.plan);
  if (model.rules && (model.rules->reads_members || model.query.reads_members)) {
    // The rules' query begins with the table's columns.
    const Schema& kept = model.rules->kept;
    std::vector<size_t> order;
    order.reserve(model.rules->order.size());
    for (const SortKey& term : model.rules->order)
      order.push_back(kept.Find(term.column) - kept.fields.data());
    members.merge(MembersOrderedAsText(
        bound::Bind(planner.session(), model.rules->Over(model.source.stand_in)), order));
  }
  std::vector<Warning> warnings;
  warnings.reserve(members.size());
  for (const std::string& member : members) {
    warnings.push_back(
        {model.definition->name, "text " + member,
         fmt::format("{0}: the JSON member {1} is ordered as text, so 9 comes after "
                     "100; cast it, as in {1}::DOUBLE, or {1}::VARCHAR if text is meant",
                     model.definition->origin.file, member)});
  }
  return warnings;
}

}  // namespace cupel
