#include "inspect/trace/trace.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"
#include "run/graph.h"

namespace cupel::cli {
namespace {

std::string Cell(const Json& value) {
  return value.is_null() ? "NULL" : value.is_string() ? value.get<std::string>() : DumpJson(value);
}

std::string Indented(const std::string& text) {
  return "  " + ReplaceAll(text.substr(0, text.size() - 1), "\n", "\n  ") + "\n";
}

std::string Place(const RowOrigin& origin) {
  return fmt::format("row {} of {} (load {}, run {})", origin.row, origin.file, origin.load,
                     origin.run);
}

void PrintSources(const RowsBehind& behind, const std::string& indent) {
  PrintLine(fmt::format("{}computed from {}{} of {}", indent, behind.exact ? "" : "some of the ",
                        Counted(behind.rows, "row"), behind.table.ToString()));
  for (const auto& [file, rows] : behind.files)
    PrintLine(fmt::format("{}  {} from {}", indent, FormatCount(rows), file));
  for (const RowsBehind& further : behind.behind) PrintSources(further, indent + "  ");
}

void PrintBehind(const RowsBehind& behind) {
  PrintLine();
  PrintSources(behind, "  ");
  if (behind.sample.empty()) return;
  std::vector<std::string> header;
  for (const auto& [name, value] : behind.sample[0].items()) header.push_back(name);
  std::vector<std::vector<std::string>> rows;
  for (const Json& row : behind.sample) {
    rows.emplace_back();
    for (const Json& value : row) rows.back().push_back(Cell(value));
  }
  Print("\n" + Indented(FormatTable(header, rows)));
}

void PrintRow(const TableName& table, const TracedRow& row) {
  PrintLine(row.origin ? Place(*row.origin) : "a row of " + table.ToString());
  for (const RowFate& fate : row.fates) {
    std::string line =
        fmt::format("  {}{}: {}", fate.table.ToString(),
                    fate.item ? fmt::format(", item {}", *fate.item) : "", fate.fate);
    if (fate.beaten_by) line += " of " + Place(*fate.beaten_by);
    if (!fate.rules.empty()) line += "; matches " + Join(fate.rules, ", ");
    if (fate.resolved_by) line += "; resolved by " + Place(*fate.resolved_by);
    PrintLine(line);
  }
  std::vector<std::vector<std::string>> values;
  for (const auto& [name, value] : row.values.items()) values.push_back({name, Cell(value)});
  Print("\n" + Indented(FormatTable({"column", "value"}, values)));
  for (const RowsBehind& behind : row.behind) PrintBehind(behind);
}

int TraceRows(Invocation& invocation) {
  Lakehouse& lakehouse = invocation.lakehouse();
  TraceRequest request{
      .table = ChooseTable(*invocation.Value("TABLE"), lakehouse.warehouse().TableNames()),
      .where = *invocation.Value("--where")};
  request.limit = invocation.Integer("--limit").value_or(invocation.json() ? request.limit : 5);
  if (request.limit < 1 || request.limit > 10'000)
    throw Error(ErrorKind::kUsage, "--limit must be from 1 to 10,000");
  const TraceResult trace = Trace(lakehouse, request);
  if (invocation.json()) {
    PrintJson(ToJson(trace));
    return 0;
  }
  if (trace.rows.empty()) PrintLine("No row meets the condition.");
  for (const TracedRow& row : trace.rows) {
    if (&row != trace.rows.data()) PrintLine();
    PrintRow(trace.table, row);
  }
  if (trace.truncated) PrintLine("\nMore rows meet the condition; --limit shows them.");
  return 0;
}

}  // namespace

Command TraceCommand() {
  using Kind = Option::Kind;
  return {
      .name = "trace",
      .summary = "Shows a row's source and fate, or the rows behind a gold figure",
      .examples = {"cupel trace silver.trips --where 'fare > 500'",
                   "cupel trace bronze.trips --where '_load_id = 3 AND _row = 1200'",
                   "cupel trace gold.revenue --where \"day = '2026-01-31'\""},
      .options = {{.name = "TABLE",
                   .help = "Bronze, silver, quarantine or gold",
                   .kind = Kind::kValue,
                   .required = true},
                  {.name = "--where",
                   .help = "A SQL condition on its columns",
                   .kind = Kind::kValue,
                   .value_name = "COND",
                   .required = true},
                  {"--limit", "Rows to show; 5 by default, and 20 with --json", Kind::kValue, "N"}},
      .run = TraceRows,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
