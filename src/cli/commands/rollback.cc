#include "run/rollback.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"
#include "cli/run_output.h"

namespace cupel::cli {
namespace {

int RollBack(Invocation& invocation) {
  const RunId target = invocation.Integer("RUN").value();
  Lakehouse& lakehouse = invocation.lakehouse();
  const RunRecord run = Rollback(lakehouse, target);
  if (invocation.json()) {
    Json json = ToJson(StandingLedger(lakehouse.catalog()));
    json["restored_run"] = target;
    json["steps"] = StepsAsJson(run);
    PrintJson(json);
  } else if (run.steps.empty()) {
    PrintLine(fmt::format("Every table already stands as it did after run {}.", target));
  } else {
    PrintSteps(run);
    PrintLine(fmt::format("\nRun {} {}.", run.id, Join(run.notices, "; ")));
    PrintLine(
        "Under `cupel serve` an undone file waits until it or a table's definition changes, or "
        "until `cupel run`.");
  }
  return 0;
}

}  // namespace

Command RollbackCommand() {
  return {
      .name = "rollback",
      .summary = "Puts the pipeline's tables back as they stood after a run, as a new run",
      .examples = {"cupel rollback 6"},
      .options = {{.name = "RUN",
                   .help = "As `cupel history` numbers it",
                   .kind = Option::Kind::kValue,
                   .required = true}},
      .run = RollBack,
      .environments = Command::Environments::kRefused,
  };
}

}  // namespace cupel::cli
