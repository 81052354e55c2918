#include "run/environments/promote.h"

#include "catalog/environments.h"
#include "cli/run_output.h"
#include "maintain/upkeep.h"
#include "notify/after_run.h"

namespace cupel::cli {
namespace {

int RunPromotion(Invocation& invocation) {
  const std::string name = EnvironmentNamed(invocation.Value("NAME").value_or(""));
  if (name.empty())
    throw Error(ErrorKind::kUsage, "production cannot be promoted", "name an environment");
  Lakehouse& production = invocation.lakehouse();
  const RunReport report = Promote(production, name);
  const int code = PrintRun(production, report, invocation.json());
  AfterRun(production, report);
  MaintainAfterRun(production, report.record);
  return code;
}

}  // namespace

Command PromoteCommand() {
  return {.name = "promote",
          .summary = "Publishes an environment's tables to production, writing no row again",
          .examples = {"cupel promote pr-12"},
          .options = {{.name = "NAME",
                       .help = "The environment",
                       .kind = Option::Kind::kValue,
                       .required = true}},
          .run = RunPromotion};
}

}  // namespace cupel::cli
