#include "run/standing.h"

#include <algorithm>

#include "transform/side_tables.h"

namespace cupel {

Standing StandingOf(const DerivedTable& table, TableState now, const RunStep* last,
                    const std::function<TablePtr(const TableName&)>& find) {
  Standing standing{.before = StateOf(last), .now = std::move(now)};
  if (standing.before && standing.before->meaning == standing.now.meaning) {
    standing.before->definition = standing.now.definition;
  }
  if (last != nullptr) standing.total = last->total.value_or(Ledger());
  if (std::ranges::all_of(TablesOf(table),
                          [&](const auto& name) { return find(name) != nullptr; })) {
    standing.stored = find(table.name)->schema();
  } else {
    standing.void_reason = "one of its tables is missing";
  }
  return standing;
}

bool IsUpToDate(const Standing& standing) {
  return WhyStartOver(standing).empty() && standing.before->described == standing.now.described &&
         ChangedInputs(*standing.before, standing.now).empty();
}

}  // namespace cupel
