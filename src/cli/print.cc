#include "cli/print.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/error.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/text.h"

namespace cupel::cli {
namespace {

std::string Escaped(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    if (c == '\n') {
      result += "\\n";
    } else if (c == '\t') {
      result += "\\t";
    } else if (c < 0x20 || c == 0x7f) {
      result += fmt::format("\\x{:02x}", c);
    } else {
      result += static_cast<char>(c);
    }
  }
  return result;
}

// In terminal columns: fmt knows which characters are wide, and pads the rest.
size_t Width(const std::string& text) {
  const size_t most = 2 * text.size();
  return most - (fmt::formatted_size("{:<{}}", text, most) - text.size());
}

bool LooksNumeric(const std::string& text) {
  return text.empty() || text == "NULL" || text.find_first_not_of("0123456789.,%+-e") == text.npos;
}

}  // namespace

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void PrintLine(std::string_view text) {
  Print(text);
  Print("\n");
  std::fflush(stdout);
}

void PrintJson(const Json& value) { PrintLine(DumpJson(value)); }

void FinishPrinting() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  // One more write tells a pipe with no reader, which is no failure, from a full disk.
  errno = 0;
  std::fputc('\n', stdout);
  std::fflush(stdout);
  if (errno == EPIPE) return;
  throw Error(ErrorKind::kIo, "cannot write the result: " + std::generic_category().message(errno));
}

std::string FormatTable(const std::vector<std::string>& header,
                        const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::vector<std::string>> lines = {header};
  Append(lines, rows);
  std::vector<size_t> widths(header.size());
  std::vector<bool> numeric(header.size(), !rows.empty());
  for (size_t line = 0; line < lines.size(); ++line) {
    lines[line].resize(header.size());
    for (size_t i = 0; i < header.size(); ++i) {
      std::string& cell = lines[line][i];
      cell = Escaped(cell);
      widths[i] = std::max(widths[i], Width(cell));
      if (line > 0 && !LooksNumeric(cell)) numeric[i] = false;
    }
  }
  std::vector<std::string> rule;
  for (const size_t width : widths) rule.emplace_back(width, '-');
  lines.insert(lines.begin() + 1, rule);

  std::string text;
  for (const std::vector<std::string>& line : lines) {
    std::string out;
    for (size_t i = 0; i < line.size(); ++i) {
      const std::string padding(widths[i] - Width(line[i]), ' ');
      out += (i > 0 ? "  " : "") + (numeric[i] ? padding + line[i] : line[i] + padding);
    }
    text += out.substr(0, out.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string FormatTable(const Rows& rows) {
  std::vector<std::string> header;
  for (const Rows::Column& column : rows.columns) header.push_back(column.name);
  std::vector<std::vector<std::string>> lines;
  for (const std::vector<Rows::Cell>& row : rows.cells) {
    std::vector<std::string>& line = lines.emplace_back();
    for (const Rows::Cell& cell : row) line.push_back(cell.value_or("NULL"));
  }
  return FormatTable(header, lines);
}

std::string ToTheSecond(Micros time) { return FormatTimestamp(time).substr(0, 19); }

std::string ShellWord(const std::string& word) {
  const bool plain = PercentEncode(word, "/") == word;
  return plain ? word : "'" + ReplaceAll(word, "'", R"('\'')") + "'";
}

}  // namespace cupel::cli
