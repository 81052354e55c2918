#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "catalog/environments.h"
#include "cli/command.h"
#include "cli/print.h"
#include "maintain/environments.h"

namespace cupel::cli {
namespace {

constexpr Micros kPatience = 10 * kSecond;

int List(Invocation& invocation) {
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const Environment& each : Environments(invocation.lakehouse().catalog())) {
    const Micros end = each.used_at + each.lifetime;
    listed.push_back({{"name", each.name},
                      {"created_at", FormatIso(each.created_at)},
                      {"used_at", FormatIso(each.used_at)},
                      {"expires_at", each.lifetime > 0 ? Json(FormatIso(end)) : Json()},
                      {"failed_run", each.failed}});
    rows.push_back({each.name, ToTheSecond(each.created_at), ToTheSecond(each.used_at),
                    each.lifetime > 0 ? ToTheSecond(end) : "never",
                    each.failed ? "a failed run" : ""});
  }
  if (invocation.json()) {
    PrintJson({{"environments", listed}});
  } else if (rows.empty()) {
    PrintLine("There are no environments. `cupel run --env NAME` makes one.");
  } else {
    Print(FormatTable({"environment", "made", "last run", "expires", "keeps"}, rows));
  }
  return 0;
}

int Drop(Invocation& invocation) {
  const std::string name = EnvironmentNamed(invocation.Value("NAME").value_or(""));
  if (name.empty()) throw Error(ErrorKind::kUsage, "production cannot be dropped");
  const std::optional<int64_t> freed = DropEnvironment(invocation.lakehouse(), name, kPatience);
  if (invocation.json()) {
    PrintJson({{"dropped", name}, {"bytes_removed", freed.value_or(0)}});
  } else {
    PrintLine(
        fmt::format("Dropped environment {}, and freed {}.", name, FormatSize(freed.value_or(0))));
  }
  if (!freed) {
    invocation.context().log.Info(
        "A run or a query is at work, so its files are left to `cupel maintain`.");
  }
  return 0;
}

}  // namespace

Command EnvCommand() {
  return {.name = "env",
          .summary = "Lists and drops environments, which `cupel run --env NAME` makes",
          .examples = {"cupel env list", "cupel env drop pr-12"},
          .subcommands = {{.name = "list",
                           .summary = "Shows the environments",
                           .examples = {"cupel env list"},
                           .run = List},
                          {.name = "drop",
                           .summary = "Drops one, and frees the files that only it held",
                           .examples = {"cupel env drop pr-12"},
                           .options = {{.name = "NAME",
                                        .help = "The environment",
                                        .kind = Option::Kind::kValue,
                                        .required = true}},
                           .run = Drop}}};
}

}  // namespace cupel::cli
