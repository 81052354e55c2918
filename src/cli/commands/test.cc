#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"
#include "inspect/examples/try_example.h"

namespace cupel::cli {
namespace {

std::vector<std::string> ChosenFiles(const Project& project,
                                     const std::vector<std::string>& filters) {
  std::vector<std::string> files = ExampleFiles(project);
  if (filters.empty()) return files;
  std::erase_if(files, [&](const std::string& file) {
    return std::ranges::none_of(
        filters, [&](const std::string& filter) { return file.find(filter) != std::string::npos; });
  });
  if (files.empty())
    throw Error(ErrorKind::kUsage, "no file under tests/ has a name with " + Join(filters, " or "));
  return files;
}

int TryTests(Invocation& invocation) {
  const Project project = invocation.ReadProject();
  Json tests = Json::array();
  int64_t failed = 0;
  for (const std::string& file : ChosenFiles(project, invocation.Values("NAME"))) {
    const std::vector<std::string> differences =
        TryExample(project, ReadExample(project, file), invocation.context());
    invocation.context().log.Working("");
    failed += differences.empty() ? 0 : 1;
    tests.push_back(
        {{"file", file}, {"passed", differences.empty()}, {"differences", differences}});
    if (invocation.json()) continue;
    PrintLine((differences.empty() ? "ok      " : "FAILED  ") + file);
    for (const std::string& line : differences) PrintLine("  " + line);
  }
  const int64_t passed = static_cast<int64_t>(tests.size()) - failed;
  if (invocation.json()) {
    PrintJson({{"passed", passed}, {"failed", failed}, {"tests", tests}});
  } else if (tests.empty()) {
    PrintLine("The project has no tests. They are .yml files under tests/.");
  } else {
    PrintLine(fmt::format("\n{} passed, {} failed.", passed, failed));
  }
  return failed == 0 ? 0 : 1;
}

}  // namespace

Command TestCommand() {
  return {.name = "test",
          .summary = "Runs the project's own examples of rows in and rows expected",
          .examples = {"cupel test", "cupel test refunds"},
          .options = {{"NAME", "Only the files under tests/ with this in their name",
                       Option::Kind::kValues}},
          .run = TryTests};
}

}  // namespace cupel::cli
