// The options that `run` and `plan` share.
#pragma once

#include <vector>

#include "cli/command.h"
#include "run/run.h"

namespace cupel::cli {

inline std::vector<Option> SharedRunOptions() {
  using Kind = Option::Kind;
  return {{"TABLE",
           "Only these tables, and those that they read: a name, a glob or tag:NAME; NAME+ adds "
           "what it feeds",
           Kind::kValues},
          {"--full", "Rebuild silver and gold from bronze"},
          {"--keep-going", "Publish, as one commit, all that a failure does not reach"},
          {"--engine", "In place of the project's own", Kind::kValue, "NAME", {"duckdb", "trino"}}};
}

inline RunOptions ReadRunOptions(const Invocation& invocation) {
  RunOptions options{.tables = invocation.Values("TABLE"),
                     .full = invocation.Flag("--full"),
                     .keep_going = invocation.Flag("--keep-going")};
  if (const auto engine = invocation.Value("--engine")) options.use_trino = *engine == "trino";
  return options;
}

}  // namespace cupel::cli
