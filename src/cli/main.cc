#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "catalog/environments.h"
#include "cli/arguments.h"
#include "cli/exit_code.h"
#include "cli/print.h"
#include "cli/signals.h"
#include "query/worker/query_worker.h"

namespace cupel::cli {
namespace {

LogOptions LogOptionsOf(const Arguments& arguments) {
  const auto format = arguments.given.find("--log-format");
  const char* no_color = std::getenv("NO_COLOR");
  const char* term = std::getenv("TERM");
  LogOptions options;
  options.verbose = arguments.given.contains("--verbose");
  options.json = format != arguments.given.end() && format->second.back() == "json";
  options.terminal = !options.json && isatty(STDERR_FILENO) != 0 &&
                     (term == nullptr || std::string_view(term) != "dumb");
  options.color = options.terminal && (no_color == nullptr || *no_color == '\0');
  return options;
}

void SetLimits(const Invocation& invocation, Context& context) {
  constexpr int64_t kMostThreads = 1024;
  constexpr int64_t kLeastMemory = 64'000'000;
  if (const std::optional<int64_t> threads = invocation.Integer("--threads")) {
    if (*threads < 1 || *threads > kMostThreads) {
      throw Error(ErrorKind::kUsage, fmt::format("--threads must be from 1 to {}", kMostThreads));
    }
    context.threads = static_cast<int>(*threads);
  }
  if (const std::optional<std::string> text = invocation.Value("--memory")) {
    const std::optional<int64_t> bytes = ParseSize(*text);
    if (!bytes || *bytes < kLeastMemory) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("--memory is \"{}\", not a size of 64MB or more", *text),
                  "write a number and a unit, such as 512MB or 2GB");
    }
    context.memory_bytes = *bytes;
  }
}

int PrintVersion(const Invocation& invocation) {
  duck::Instance duckdb(invocation.context());
  const std::string engine = duck::Session(duckdb).Query("SELECT ltrim(version(), 'v')").Text(0, 0);
  if (invocation.json()) {
    PrintJson({{"cupel", Version()},
               {"duckdb", engine},
               {"warehouse_format", kFormatVersion},
               {"iceberg_format", 2}});
  } else {
    PrintLine(
        fmt::format("cupel {}\nengine: DuckDB {}\nformats: warehouse {}, Iceberg 2, Delta "
                    "reader 1 to 3 and writer 7",
                    Version(), engine, kFormatVersion));
  }
  return 0;
}

// The options, with the environment that the command is to work in.
std::map<std::string, std::vector<std::string>> WithEnvironment(const Arguments& arguments) {
  using Environments = Command::Environments;
  auto given = arguments.given;
  const Command* command = arguments.command;
  if (command == nullptr) return given;
  const char* variable = std::getenv("CUPEL_ENVIRONMENT");
  if (variable != nullptr && *variable != '\0' && command->environments != Environments::kIgnored) {
    given.try_emplace("--env", std::vector<std::string>{variable});
  }
  if (command->environments != Environments::kTaken && given.contains("--env") &&
      !EnvironmentNamed(given["--env"].back()).empty()) {
    throw Error(ErrorKind::kUsage,
                fmt::format("`{}` does not work in an environment", command->name),
                "add --env prod to mean production");
  }
  return given;
}

int Execute(const Arguments& arguments) {
  Context context(LogOptionsOf(arguments));
  const SignalWatcher watcher(context.cancellation);
  try {
    Invocation invocation(WithEnvironment(arguments), context);
    SetLimits(invocation, context);
    const int code = arguments.command != nullptr ? arguments.command->run(invocation)
                                                  : PrintVersion(invocation);
    context.log.Working("");
    FinishPrinting();
    return code;
  } catch (const Error& error) {
    context.log.Report(error);
    return ExitCode(error);
  } catch (const std::bad_alloc&) {
    context.log.Report(Error(ErrorKind::kIo, "out of memory", "set a lower limit with --memory"));
  } catch (const std::exception& error) {
    context.log.Report(Error(ErrorKind::kInternal, error.what()));
  }
  return 1;
}

}  // namespace
}  // namespace cupel::cli

int main(int argc, char** argv) {
  namespace cli = cupel::cli;
  try {
    if (argc == 2 && argv[1] == cupel::kQueryWorkerArgument) return cupel::RunQueryWorker();
    const std::vector<cli::Command> commands = cli::AllCommands();
    const cli::Arguments arguments = cli::ParseArguments(commands, argc, argv);
    if (arguments.text.empty()) return cli::Execute(arguments);
    cli::Print(arguments.text);
    return 0;
  } catch (const cupel::Error& error) {
    cupel::Log().Report(error);
    return cli::ExitCode(error);
  }
}
