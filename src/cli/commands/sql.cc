#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"
#include "cli/sql/export.h"
#include "cli/sql/prompt.h"
#include "cli/sql/result_writer.h"
#include "query/sql_session.h"
#include "sql/statements/statement.h"
#include "sql/tokens.h"

namespace cupel::cli {
namespace {

constexpr int64_t kPromptRows = 1000;

ResultFormat FormatOf(const Invocation& invocation) {
  const std::string format = invocation.Value("--format").value_or(invocation.json() ? "json" : "");
  if (format == "json") return ResultFormat::kJson;
  return format == "csv" ? ResultFormat::kCsv : ResultFormat::kTable;
}

sql::Params ParamsOf(const Invocation& invocation) {
  sql::Params params;
  for (const std::string& given : invocation.Values("--param")) {
    const size_t equals = given.find('=');
    if (equals == std::string::npos || equals == 0) {
      throw Error(ErrorKind::kUsage, fmt::format("--param \"{}\" is not name=value", given),
                  "for example: --param city=Oslo, or with a type, --param day:date=2026-01-31");
    }
    const size_t colon = std::min(given.find(':'), equals);
    params[given.substr(0, colon)] = {
        .type = colon == equals ? "" : given.substr(colon + 1, equals - colon - 1),
        .value = given.substr(equals + 1)};
  }
  return params;
}

std::string ReadAll(std::FILE* file, const std::string& name) {
  std::string text;
  std::array<char, 1 << 16> buffer;
  while (const size_t size =
             file == nullptr ? 0 : std::fread(buffer.data(), 1, buffer.size(), file)) {
    text.append(buffer.data(), size);
  }
  if (file != nullptr && std::ferror(file) == 0) return text;
  throw Error(ErrorKind::kUsage,
              fmt::format("cannot read {}: {}", name, std::generic_category().message(errno)));
}

struct Script {
  std::string name;
  std::string text;
};

// Empty when the statements are to come from a prompt.
std::optional<Script> ScriptOf(const Invocation& invocation) {
  const std::optional<std::string> query = invocation.Value("QUERY");
  const std::optional<std::string> path = invocation.Value("--file");
  if (query && path) throw Error(ErrorKind::kUsage, "give a query or --file, not both");
  if (query && query != "-") return Script{.text = *query};
  if (path && path != "-") {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path->c_str(), "rb"),
                                                               std::fclose);
    return Script{*path, ReadAll(file.get(), *path)};
  }
  if (!query && !path && isatty(STDIN_FILENO) != 0) return std::nullopt;
  return Script{.text = ReadAll(stdin, "the input")};
}

class Shell {
 public:
  explicit Shell(Invocation& invocation)
      : invocation_(invocation), params_(ParamsOf(invocation)), session_(invocation.lakehouse()) {}

  void RunPrompt() {
    most_rows_ = FormatOf(invocation_) == ResultFormat::kTable ? kPromptRows : INT64_MAX;
    Prompt(invocation_.lakehouse(), session_, [this](const std::string& sql) { Run(sql, {}); });
  }

  // Stops at the first statement that fails. Only the last one's rows go to `out`.
  void RunScript(const Script& script, const std::optional<std::string>& out) {
    const std::vector<sql::ScriptStatement> statements = sql::SplitScript(script.text);
    if (out && (statements.empty() || !sql::GivesRows(statements.back().sql))) {
      throw Error(ErrorKind::kUsage, "--out needs a query as the last statement");
    }
    for (const sql::ScriptStatement& statement : statements) {
      try {
        Run(statement.sql, &statement == &statements.back() ? out : std::nullopt);
      } catch (const Error& error) {
        if (statements.size() == 1 && script.name.empty()) throw;
        const std::string place = script.name.empty() ? "line " : script.name + ":";
        throw Error(error.kind(), fmt::format("{}{}: {}", place, statement.line, error.what()),
                    error.hint());
      }
    }
  }

 private:
  void Run(const std::string& sql, const std::optional<std::string>& out) {
    Log& log = invocation_.context().log;
    const QueryRequest request = {
        .sql = sql, .params = params_, .timeout = invocation_.Duration("--timeout").value_or(0)};
    const Micros start = SteadyNow();
    const QueryResult result = out ? Export(session_, request, *out) : Show(request);
    if (!result.outcome.empty()) log.Info(result.outcome);
    if (!invocation_.Flag("--stats")) return;
    const Json stats = {{"files_read", result.files_read},
                        {"files_total", result.files_total},
                        {"rows_inserted", result.rows_inserted},
                        {"rows_updated", result.rows_updated},
                        {"rows_deleted", result.rows_deleted},
                        {"seconds", static_cast<double>(SteadyNow() - start) / kSecond}};
    fmt::print(stderr, "{}\n", DumpJson(stats));
  }

  QueryResult Show(const QueryRequest& request) {
    ResultWriter writer(FormatOf(invocation_), Print);
    bool cut = false;
    QueryResult result = session_.Stream(request, [&](Rows batch) {
      cut = std::ssize(batch) > most_rows_ - writer.rows();
      if (cut) batch.cells.resize(most_rows_ - writer.rows());
      writer.Add(std::move(batch));
      return !cut && std::ferror(stdout) == 0;  // As when `head` has seen enough.
    });
    writer.Finish();
    std::fflush(stdout);
    if (cut) {
      result.outcome = fmt::format("the first {} are shown; `cupel sql --out FILE` saves them all",
                                   Counted(most_rows_, "row"));
    }
    return result;
  }

  Invocation& invocation_;
  sql::Params params_;
  SqlSession session_;
  int64_t most_rows_ = INT64_MAX;
};

int RunSql(Invocation& invocation) {
  const std::optional<std::string> out = invocation.Value("--out");
  if (out) CheckExportPath(*out);
  const std::optional<Script> script = ScriptOf(invocation);
  if (script || out) {
    Shell(invocation).RunScript(script.value_or(Script()), out);
  } else {
    Shell(invocation).RunPrompt();
  }
  return 0;
}

}  // namespace

Command SqlCommand() {
  using Kind = Option::Kind;
  return {
      .name = "sql",
      .summary = "Runs queries and table statements; with none given, opens a prompt",
      .examples = {"cupel sql 'SELECT count(*) FROM silver.trips'",
                   "cupel sql 'FROM silver.trips AT (RUN => 3) LIMIT 10' --format csv",
                   "cupel sql 'FROM gold.revenue' --out revenue.csv", "cupel sql --file setup.sql"},
      .options =
          {{"QUERY", "Statements, parted by semicolons; else they are read from stdin",
            Kind::kValue},
           {"--file", "Read the statements from a file", Kind::kValue, "FILE"},
           {"--format", "How rows are printed", Kind::kValue, "FORMAT", {"table", "csv", "json"}},
           {"--out", "Save the last query's rows as .csv (for spreadsheets), .json or .parquet",
            Kind::kValue, "FILE"},
           {"--param", "A value for $NAME; NAME:TYPE=VALUE gives it a type", Kind::kValues,
            "NAME=VALUE"},
           {"--timeout", "Stop a statement that takes longer", Kind::kValue, "AGE"},
           {"--stats", "After each statement, print the files that it read as JSON on stderr"}},
      .run = RunSql,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
