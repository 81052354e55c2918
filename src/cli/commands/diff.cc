#include "inspect/diff.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"
#include "run/selection.h"

namespace cupel::cli {
namespace {

using Cells = std::vector<std::vector<std::string>>;

constexpr int64_t kDefaultSamples = 3;
constexpr size_t kLongestCell = 100;

// As an entity, no sign makes a link, a mention, a tag or the end of a cell.
std::string MarkdownText(const std::string& text) {
  std::string safe;
  for (const char c : FirstCharacters(text, kLongestCell)) {
    if (c == '_') {
      safe += "\\_";
    } else if (std::string_view("\\`*[]<>|&~$").find(c) != std::string_view::npos) {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else {
      safe += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
      if (c == '@' || c == '#') safe += "&#8203;";
    }
  }
  return safe;
}

class Writer {
 public:
  explicit Writer(bool markdown) : markdown_(markdown) {}

  void Write(const EnvironmentDiff& diff) const {
    Heading(fmt::format("Environment {} beside production", diff.environment), "##");
    if (diff.behind)
      PrintLine("Production has taken loads that the environment has not, so run it again.\n");
    if (diff.tables.empty()) return PrintLine("No table differs.");
    Cells rows;
    for (const TableDiff& each : diff.tables) {
      rows.push_back({each.table.ToString(), each.is_new ? "new" : FormatCount(each.rows_before),
                      FormatCount(each.rows_added), FormatCount(each.rows_removed),
                      FormatCount(each.rows_changed), FormatCount(each.rows_after),
                      Join(each.key, ", ")});
    }
    Table({"table", "rows before", "added", "removed", "changed", "rows after", "key"}, rows);
    for (const TableDiff& each : diff.tables) Details(each);
  }

 private:
  void Details(const TableDiff& diff) const {
    const std::string name = diff.table.ToString();
    Cells columns;
    for (const TableDiff::Column& column : diff.columns) {
      columns.push_back(
          {column.name, column.type_before, column.type_after, FormatCount(column.rows_changed)});
    }
    Section(name + ", columns", {"column", "type before", "type after", "rows changed"}, columns);
    Cells rules;
    for (const TableDiff::Rule& rule : diff.rules)
      rules.push_back({rule.name, FormatCount(rule.before), FormatCount(rule.after)});
    Section(name + ", rules", {"rule", "rows before", "rows after"}, rules);
    for (const Sample& sample : diff.samples) {
      std::vector<std::string> header;
      for (const Rows::Column& column : sample.rows.columns) header.push_back(column.name);
      Cells rows;
      for (const std::vector<Rows::Cell>& cells : sample.rows.cells) {
        std::vector<std::string>& row = rows.emplace_back();
        for (const Rows::Cell& cell : cells) row.push_back(cell.value_or("NULL"));
      }
      Section(name + ", " + sample.label, header, rows);
    }
  }

  void Section(const std::string& title, const std::vector<std::string>& header,
               const Cells& rows) const {
    if (rows.empty()) return;
    PrintLine();
    Heading(title, "###");
    Table(header, rows);
  }

  void Heading(const std::string& title, const char* level) const {
    PrintLine(markdown_ ? fmt::format("{} {}\n", level, MarkdownText(title)) : title + ":");
  }

  void Table(const std::vector<std::string>& header, const Cells& rows) const {
    if (!markdown_) return Print(FormatTable(header, rows));
    const auto line = [](std::vector<std::string> cells) {
      std::ranges::transform(cells, cells.begin(), MarkdownText);
      PrintLine("| " + Join(cells, " | ") + " |");
    };
    line(header);
    line(std::vector<std::string>(header.size(), "---"));
    std::ranges::for_each(rows, line);
  }

  bool markdown_;
};

int ShowDiff(Invocation& invocation) {
  if (invocation.environment().empty()) {
    throw Error(ErrorKind::kUsage, "diff compares an environment with production",
                "add --env NAME");
  }
  const int64_t samples = invocation.Integer("--samples").value_or(kDefaultSamples);
  if (samples < 0) throw Error(ErrorKind::kUsage, "--samples must be 0 or more");
  Lakehouse& lakehouse = invocation.lakehouse();
  std::set<TableName> chosen;
  for (const std::string& word : invocation.Values("TABLE"))
    chosen.insert(ChooseTable(word, lakehouse.warehouse().TableNames()));
  const EnvironmentDiff diff = DiffEnvironment(
      lakehouse, [&](const TableName& name) { return chosen.empty() || chosen.contains(name); },
      samples);
  const std::string format = invocation.Value("--format").value_or("table");
  if (invocation.json() || format == "json") {
    PrintJson(ToJson(diff, RowsAsJson));
  } else {
    Writer(format == "markdown").Write(diff);
  }
  return 0;
}

}  // namespace

Command DiffCommand() {
  using Kind = Option::Kind;
  return {.name = "diff",
          .summary = "Shows how an environment's tables differ from production's",
          .examples = {"cupel diff --env pr-12",
                       "cupel diff --env pr-12 gold.revenue --format markdown"},
          .options = {{"TABLE", "Only these tables", Kind::kValues},
                      {"--format",
                       "markdown suits a pull request's comment",
                       Kind::kValue,
                       "FORMAT",
                       {"table", "markdown", "json"}},
                      {"--samples", "Rows in each sample; 3 by default", Kind::kValue, "N"}},
          .run = ShowDiff,
          .environments = Command::Environments::kTaken};
}

}  // namespace cupel::cli
