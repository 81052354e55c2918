// A bronze table's columns, and the decisions on how its files are read. It is kept from run to
// run, and each file that is taken adds to it.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/json_fwd.h"
#include "formats/source_file.h"
#include "table/table.h"

namespace cupel::bronze {

// A column that can be read in two ways, with nothing to decide between them.
struct Doubt {
  std::string column;
  std::string example;
  std::string setting;  // That would decide.
};

// A file can be read in two ways, and another file may yet show which is right.
class AmbiguityError : public Error {
 public:
  AmbiguityError(const std::string& message, std::string hint)
      : Error(ErrorKind::kData, message, std::move(hint)) {}
};

class Layout {
 public:
  static Layout FromJson(const Json& json);
  Json ToJson() const;

  // Notes what a file makes certain about dates and numbers. The first to do so decides.
  void Learn(const FileProfile& profile);
  // Takes in a file's columns, and returns how to read it, with no folder, types or ids yet. Throws
  // kData, having changed nothing, when its dates or numbers could be misread: an AmbiguityError,
  // unless they contradict other files.
  Target Take(const FileProfile& profile, const ReadContext& context, char known_decimal);
  // The columns for which Take would throw.
  std::vector<Doubt> Doubts(const FileProfile& profile) const;
  void AddProblemColumns() { problems_ = true; }
  bool has_problem_columns() const { return problems_; }

  TableDefinition Definition() const;
  // Changes whenever a file that was refused as unclear might now be read.
  std::string Decisions() const;

 private:
  struct Column {
    std::string name;
    Shape shape;
  };

  std::string DateOrder(const FileColumn& column) const;
  char DecimalMark(const FileProfile& profile, const FileColumn& column) const;
  std::vector<size_t> Place(const FileProfile& profile, const ReadContext& context);

  std::vector<Column> columns_;
  std::map<std::string, std::string> date_orders_;    // By folded column name.
  std::map<std::string, std::string> decimal_marks_;  // Each that has been shown, by delimiter.
  bool problems_ = false;
};

}  // namespace cupel::bronze
