// One landed file, of any format. It first says what its columns need; the table then weighs that
// with its other files, and tells it which types to take.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"
#include "formats/shape.h"
#include "project/project.h"
#include "storage/storage.h"
#include "table/data_file.h"

namespace cupel::bronze {

// What a file's values say about how they are spelled, where they can be read in several ways.
struct Spelling {
  std::vector<std::string> readings;  // Those that fit. Empty: no value raises the question.
  std::string example;                // "line 7 has 03/04/2026"
  bool set = false;                   // The settings have decided.
};

struct FileColumn {
  std::string name;
  Shape shape;
  Spelling date_order;         // Of dmy and mdy.
  char decimal = 0;            // The decimal mark, when the column or its file shows it.
  std::string unclear_number;  // An example, when a value such as 1,234 needs the decimal mark.
  std::optional<Shape> comma_shape;  // The shape instead, should that mark be a comma.
  // What to tell of the column, after its name: if the table gives it a type, and if it is text.
  std::string notice;
  std::string text_notice;

  const Shape& ShapeWith(char mark) const {
    return mark == ',' && comma_shape ? *comma_shape : shape;
  }
};

struct FileProfile {
  std::string format;
  std::string delimiter;
  std::vector<FileColumn> columns;
  char decimal = 0;       // The decimal mark, when the file shows it.
  bool complete = false;  // It covers every row, and not just the first.
  std::vector<std::string> notices;
};

// How a file is to be read, and where its rows go.
struct Target {
  struct Column {
    Field field;
    std::string date_order;  // Empty where none is needed.
    char decimal = '.';
    bool amounts = false;  // $5 and 12% are numbers.

    bool operator==(const Column&) const = default;
  };
  std::vector<Column> columns;        // One for each of the profile's.
  std::vector<Field> problem_fields;  // The problem and rescued columns, or neither.
  std::string folder;
  int threads = 1;

  Schema schema() const {
    Schema schema;
    for (const Column& column : columns) schema.fields.push_back(column.field);
    return schema;
  }
};

struct Written {
  std::optional<DataFile> file;  // None without rows.
  int64_t problems = 0;          // Rows with a problem; they are whole only if the target has room.
  std::string first_problem;
};

// A column whose value comes from a folder's name, as in year=2026/.
struct FolderColumn {
  std::string name;
  std::optional<std::string> value;

  bool operator==(const FolderColumn&) const = default;
};

struct ReadContext {
  const ReadSettings& settings;
  std::map<std::string, Type> declared;     // read.types, by folded name.
  std::function<duck::Instance&()> duckdb;  // Text files do not start it.
  Storage& storage;
  Context& context;

  const Type* DeclaredType(const std::string& column) const;
};

// Errors are of kind kData, and say what is wrong without naming the file. One thread at a time.
class SourceFile {
 public:
  virtual ~SourceFile() = default;

  virtual const FileProfile& profile() const = 0;
  // Decodes all of the file, and completes the profile.
  virtual void Examine() = 0;
  // The file as a data file of this schema, if every engine can read it just as it is. The caller
  // gives it a location.
  virtual std::optional<DataFile> AsDataFile(const Schema& schema) const = 0;
  // Completes the profile too. If that changes it, the target may have been the wrong one.
  virtual Written Write(const Target& target) = 0;
  // The line, from 1, on which a row starts. Empty for a format with no lines, or past the end.
  virtual std::optional<int64_t> LineOf(int64_t /*row*/) { return std::nullopt; }
  // The same for every row. Empty for any but a plain text file.
  virtual std::vector<int64_t> Lines() { return {}; }
};

// `path` is local, and `name` is what the file was called at its source. The lines in the first
// `known_bytes` of a text file are loaded already, and give no rows.
std::unique_ptr<SourceFile> OpenSourceFile(const std::string& path, const std::string& name,
                                           std::vector<FolderColumn> folder_columns,
                                           const ReadContext& context, int64_t known_bytes = 0);

// Throws kProject when `read.types` names what is not a plain SQL type.
ReadContext ReadContextOf(const BronzeTable& table, std::function<duck::Instance&()> duckdb,
                          Storage& storage, Context& context);

}  // namespace cupel::bronze
