// The files under a project's tests/: a few rows in, and the rows and fates expected of them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "project/project.h"

namespace cupel {

struct Example {
  struct Cell {
    // A quoted value is text, whatever it holds.
    enum class Kind { kNull, kPlain, kQuoted, kJson };
    std::string column;
    Kind kind = Kind::kNull;
    std::string text;
  };
  struct Row {
    std::vector<Cell> cells;
    Origin origin;

    const Cell* Find(std::string_view column) const;
  };
  struct Table {
    TableName name;
    std::vector<Row> rows;
    std::vector<std::string> columns;  // Those that any row, or the defaults, name.
    std::vector<std::pair<std::string, std::string>> types;
    Origin origin;
  };
  struct Fate {
    std::string fate;
    std::optional<std::vector<std::string>> rules;  // Empty: any.
    Origin origin;
  };
  struct Fates {
    TableName table;
    std::vector<Fate> rows;  // One for each given row, in order.
    Origin origin;
  };

  std::string file;
  std::string description;
  std::vector<Table> given;
  std::vector<Table> expected;
  std::vector<Fates> fates;
  std::string failure;  // The run must fail, with this in its message.
};

// The project's test files, relative to it and sorted.
std::vector<std::string> ExampleFiles(const Project& project);
// Throws kProject, with the file and the line.
Example ReadExample(const Project& project, const std::string& file);

}  // namespace cupel
