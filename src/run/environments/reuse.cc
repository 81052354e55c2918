#include "run/environments/reuse.h"

#include <algorithm>

#include "catalog/environments.h"
#include "table/iceberg/graft.h"
#include "table/row_view.h"
#include "transform/side_tables.h"

namespace cupel {

Reuse::Reuse(Lakehouse& lakehouse, DraftTables& tables, std::string promoted)
    : lakehouse_(lakehouse), tables_(tables), promoted_(std::move(promoted)) {}

std::list<Neighbour>& Reuse::Neighbours() {
  if (neighbours_) return *neighbours_;
  std::list<Neighbour>& all = neighbours_.emplace();
  if (in_environment()) {
    all.emplace_back(lakehouse_.warehouse(), "");
    return all;
  }
  for (const Environment& environment : Environments(lakehouse_.catalog())) {
    if (promoted_.empty() ? !environment.failed : environment.name == promoted_) {
      all.emplace_back(lakehouse_.warehouse(), environment.name);
    }
  }
  return all;
}

bool Reuse::CanCatchUp(const TableState& built, const TableState& now, const Neighbour& neighbour) {
  return std::ranges::all_of(ChangedInputs(built, now), [&](const TableName& input) {
    const TableName name = StoredName(input);
    if (tables_.Find(name)->FindContent(built.inputs.at(input).content) == nullptr) return false;
    if (name.layer() != Layer::kBronze) return true;
    const std::vector<Load>* theirs = neighbour.OtherLoads(name);
    return theirs == nullptr || OnlyGrew(*theirs, tables_.Loads(name));
  });
}

bool Reuse::Take(const DerivedTable& table, Neighbour& neighbour) {
  const std::vector<TableName> names = TablesOf(table);
  for (const TableName& name : names) {
    tables_.RequireOwnName(name, table.origin);
    // All of them or none, so a clash must show before the first is touched.
    const TablePtr ours = tables_.Find(name);
    if (in_environment() || !ours) continue;
    iceberg::TableMetadata trial = ours->metadata();
    if (!iceberg::Graft(ours.get(), *neighbour.Find(name), trial)) return false;
  }
  for (const TableName& name : names) {
    if (in_environment()) {
      tables_.draft().Follow(*neighbour.Find(name));
    } else if (!tables_.draft().Graft(*neighbour.Find(name))) {
      throw Error(ErrorKind::kInternal, "cannot take over " + name.ToString());
    }
    const RunStep* step = neighbour.LastStep(name);
    tables_.StartFrom(step != nullptr ? *step : RunStep{.table = name});
    taken_.insert(name);
  }
  return true;
}

std::string Reuse::TakeOver(const DerivedTable& table, const Standing& standing) {
  const bool stuck = !WhyStartOver(standing).empty();
  const bool current = IsUpToDate(standing);
  const bool fed =
      !in_environment() && std::ranges::any_of(standing.now.inputs, [&](const auto& input) {
        return taken_.contains(StoredName(input.first));
      });
  if (!in_environment() && (current || (promoted_.empty() && !stuck && !fed))) return {};
  for (const bool exactly : {true, false}) {
    for (Neighbour& neighbour : Neighbours()) {
      const Standing theirs =
          StandingOf(table, standing.now, neighbour.LastStep(table.name),
                     [&](const TableName& name) { return neighbour.Find(name); });
      if (!WhyStartOver(theirs).empty()) continue;
      const bool same_rows = ChangedInputs(*theirs.before, theirs.now).empty();
      const bool wanted =
          exactly ? same_rows &&
                        (!current || (IsUpToDate(theirs) && !Follows(*tables_.Find(table.name),
                                                                     *neighbour.Find(table.name))))
                  : (stuck || fed) && CanCatchUp(*theirs.before, theirs.now, neighbour);
      if (!wanted || !Take(table, neighbour)) continue;
      if (in_environment() && IsUpToDate(theirs)) {
        for (const TableName& name : TablesOf(table)) followed_.insert(name);
      }
      return "take it over from " + neighbour.title();
    }
  }
  return {};
}

}  // namespace cupel
