#include "catalog/ledger.h"

#include "base/json.h"
#include "cli/command.h"
#include "cli/print.h"
#include "cli/run_output.h"
#include "run/graph.h"

namespace cupel::cli {
namespace {

int ShowLedger(Invocation& invocation) {
  LedgerReport ledger = ReadLedger(invocation.lakehouse().catalog(), invocation.Integer("--run"));
  if (const auto text = invocation.Value("TABLE")) {
    std::vector<TableName> known;
    known.reserve(ledger.tables.size());
    for (const auto& entry : ledger.tables) known.push_back(entry.first);
    const TableName wanted = ChooseTable(*text, known, "table with a ledger");
    std::erase_if(ledger.tables, [&](const auto& entry) { return entry.first != wanted; });
  }
  if (invocation.json()) {
    PrintJson(ToJson(ledger));
  } else if (ledger.tables.empty()) {
    PrintLine("No table has a ledger yet. `cupel run` builds silver.");
  } else {
    PrintLedger(ledger);
  }
  return 0;
}

}  // namespace

Command LedgerCommand() {
  using Kind = Option::Kind;
  return {
      .name = "ledger",
      .summary = "Shows where every row went: as it stands, or in one run",
      .examples = {"cupel ledger", "cupel ledger silver.trips --run 7 --json"},
      .options = {{"TABLE", "Only this table", Kind::kValue},
                  {"--run", "The rows that this run took in", Kind::kValue, "N"}},
      .run = ShowLedger,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
