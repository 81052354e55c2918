#include "run/unload.h"

#include <fmt/format.h>

#include "base/json.h"
#include "cli/command.h"
#include "cli/print.h"
#include "cli/run_output.h"
#include "run/selection.h"

namespace cupel::cli {
namespace {

using Kind = Option::Kind;

int RunUnload(Invocation& invocation) {
  if (invocation.Flag("--file") == invocation.Flag("--load")) {
    throw Error(ErrorKind::kUsage, "it needs either --file or --load",
                "as in: cupel unload bronze.orders --file landing/wrong.csv");
  }
  Lakehouse& lakehouse = invocation.lakehouse();
  std::vector<TableName> known;
  for (const BronzeTable& table : lakehouse.project().bronze) known.push_back(table.name);
  const UnloadRequest request{
      ChooseTable(invocation.Value("TABLE").value_or(""), known, "bronze table"),
      invocation.Integer("--load"), invocation.Value("--file").value_or(""),
      invocation.Flag("--undo")};
  const auto [load, run] = Unload(lakehouse, request);
  if (invocation.json()) {
    Json json = ToJson(StandingLedger(lakehouse.catalog()));
    json.update({{"load", load.id}, {"steps", StepsAsJson(run)}, {"notices", run.notices}});
    PrintJson(json);
  } else if (run.id == 0) {
    PrintLine(
        fmt::format("Load {} is {} already.", load.id, request.undo ? "in force" : "unloaded"));
  } else {
    PrintSteps(run);
    PrintLine(request.undo
                  ? fmt::format("\nRun {} put load {} back.", run.id, load.id)
                  : fmt::format("\nRun {} took back load {}. Bronze keeps its rows, and its "
                                "bytes are not loaded again until --undo.",
                                run.id, load.id));
  }
  for (const std::string& notice : run.notices) invocation.context().log.Warn(notice);
  return 0;
}

}  // namespace

Command UnloadCommand() {
  return {.name = "unload",
          .summary = "Takes a wrong file out of silver and gold, as a new run",
          .examples = {"cupel unload bronze.orders --file landing/wrong.csv",
                       "cupel unload bronze.orders --load 12 --undo"},
          .options = {{"TABLE", "A bronze table", Kind::kValue, "", {}, true},
                      {"--file", "The last load of this file, as _source_file names it",
                       Kind::kValue, "FILE"},
                      {"--load", "The load with this _load_id", Kind::kValue, "N"},
                      {"--undo", "Put it back in force"}},
          .run = RunUnload,
          .environments = Command::Environments::kRefused};
}

}  // namespace cupel::cli
