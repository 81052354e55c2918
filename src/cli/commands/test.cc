#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/exit_code.h"
#include "cli/print.h"
#include "inspect/examples/try_example.h"
#include "inspect/scratch_lakehouse.h"
#include "run/graph.h"

namespace cupel::cli {
namespace {

// Any other word is part of a file's name.
bool IsSelector(const std::string& word, const Project& project) {
  return word.starts_with("tag:") || word.starts_with('+') || word.ends_with('+') ||
         word.find_first_of("*?[") != std::string::npos ||
         std::ranges::count(ProjectTables(project), Lower(word), &TableName::ToString) > 0;
}

// A file that cannot be read may be about any table.
bool Tests(const Project& project, const std::string& file, const std::set<TableName>& tables) {
  try {
    return !tables.empty() &&
           std::ranges::any_of(TestedTables(project, ReadExample(project, file)),
                               [&](const TableName& name) { return tables.contains(name); });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kProject) throw;
    return true;
  }
}

std::set<TableName> SelectedBy(std::vector<std::string> words, const Project& project,
                               Context& context) {
  std::erase_if(words, [&](const std::string& word) { return !IsSelector(word, project); });
  if (words.empty()) return {};
  ScratchLakehouse scratch(project, context);
  DraftTables tables(*scratch);
  Engines engines(*scratch);
  std::set<TableName> selected;
  for (const std::string& word : words) {
    selected.merge(SelectedTables(ParseSelector(word, project), tables, engines));
  }
  return selected;
}

std::vector<std::string> ChosenFiles(const Project& project, const std::vector<std::string>& words,
                                     Context& context) {
  std::vector<std::string> files = ExampleFiles(project);
  if (words.empty()) return files;
  const std::set<TableName> selected = SelectedBy(words, project, context);
  std::erase_if(files, [&](const std::string& file) {
    const auto in_name = [&](const std::string& word) {
      return file.find(word) != std::string::npos;
    };
    return std::ranges::none_of(words, in_name) && !Tests(project, file, selected);
  });
  if (!files.empty() || !selected.empty()) return files;
  throw Error(ErrorKind::kUsage, "no file under tests/ has a name with " + Join(words, " or "));
}

// Null if there is none yet, or it cannot be reached: tests need no warehouse.
Warehouse* RealWarehouse(const Project& project, Invocation& invocation) {
  if (!IsPostgres(project.catalog) && !std::filesystem::exists(project.catalog)) return nullptr;
  try {
    return &invocation.lakehouse().warehouse();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kIo) throw;
    invocation.context().log.Warn(
        fmt::format("the tests have only their own columns: {}", error.what()));
    return nullptr;
  }
}

int TryTests(Invocation& invocation) {
  const Project project = invocation.ReadProject();
  Context& context = invocation.context();
  const std::vector<std::string> files = ChosenFiles(project, invocation.Values("NAME"), context);
  Warehouse* real = files.empty() ? nullptr : RealWarehouse(project, invocation);
  Json tests = Json::array();
  int64_t failed = 0;
  int code = 0;
  for (const std::string& file : files) {
    std::vector<std::string> differences;
    std::optional<Error> broken;
    try {
      differences = TryExample(project, ReadExample(project, file), real, context);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      broken = error;
    }
    context.log.Working("");
    const bool holds = differences.empty() && !broken;
    failed += holds ? 0 : 1;
    code = std::max(code, broken ? ExitCode(*broken) : holds ? 0 : 1);
    tests.push_back({{"file", file}, {"passed", holds}, {"differences", differences}});
    if (broken) tests.back()["error"] = broken->what();
    if (!invocation.json()) {
      PrintLine((holds ? "ok      " : broken ? "BROKEN  " : "FAILED  ") + file);
      for (const std::string& line : differences) PrintLine("  " + line);
    }
    if (broken) context.log.Report(*broken);
  }
  const int64_t passed = static_cast<int64_t>(tests.size()) - failed;
  if (invocation.json()) {
    PrintJson({{"passed", passed}, {"failed", failed}, {"tests", tests}});
  } else if (tests.empty()) {
    PrintLine(invocation.Values("NAME").empty()
                  ? "The project has no tests. They are .yml files under tests/."
                  : "Those tables have no tests.");
  } else {
    PrintLine(fmt::format("\n{} passed, {} failed.", passed, failed));
  }
  return code;
}

}  // namespace

Command TestCommand() {
  return {
      .name = "test",
      .summary = "Runs the project's own examples of rows in and rows expected",
      .examples = {"cupel test", "cupel test refunds", "cupel test silver.orders+"},
      .options = {{"NAME",
                   "Only the files under tests/ with this in their name, or that test these tables",
                   Option::Kind::kValues}},
      .run = TryTests};
}

}  // namespace cupel::cli
