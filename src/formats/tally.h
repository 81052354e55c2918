// Counts what the cells of one column may mean, and decides from that what the column holds.
//
// A column takes the kind of most of its values. A few strays are problems of their rows; more make
// the column doubtful. One value that a type would spoil, such as 00123, makes it text.
// Placeholders such as N/A have no say in its kind, so a file that has nothing else leaves that to
// other files.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "formats/code_signs.h"
#include "formats/reading.h"
#include "formats/source_file.h"

namespace cupel::bronze {

class Tally {
 public:
  void Add(const Reading& reading, const Cell& cell, int64_t line);
  void AddAll(const CellReader& reader, std::span<const Cell> cells,
              std::span<const int64_t> lines);
  // REQUIRES: `later` counted rows that follow these.
  void Add(const Tally& later);

  bool empty() const { return values_ == 0; }
  // `declared` is the column's type in read.types, if it has one. Throws kData when its dates are
  // in both orders, or not in the one that the settings give.
  FileColumn Decide(const std::string& name, const ReadSettings& settings, char decimal,
                    const Type* declared) const;
  // Whether it has a value such as 1,234, and not just ones such as 1.234.
  bool has_unclear_comma() const {
    return unclear_commas_.count > 0 ||
           (!of_amounts_.empty() && of_amounts_[0].has_unclear_comma());
  }

 private:
  // How many values were of some sort, and the first of them.
  struct Count {
    int64_t count = 0;
    int64_t line = 0;
    std::string text;

    void Add(const Cell& cell, int64_t at);
    void Add(const Count& later);
    std::string Example() const;
  };
  struct Numbers {
    int64_t count = 0;
    NumberShape shape = {.inferred = true};

    void Add(const Number& number);
    void Add(const Numbers& later);
  };

  struct Part;

  void AddParts(const CellReader& reader, const Cell& cell, int64_t line, int depth);
  Tally* MemberNamed(std::string_view name, size_t likely);
  void AddNested(const Tally& later);
  bool DecideNested(const ReadSettings& settings, FileColumn& column) const;
  Shape ShapeAsPart(const ReadSettings& settings, FileColumn& whole) const;
  void AddNumber(const Reading& reading, const Cell& cell, int64_t line);
  void AddAmount(const Reading& reading, const Cell& cell, int64_t line);
  void AddMoment(const Moment& moment, const Cell& cell, int64_t line);
  Shape NumberShapeWith(char decimal) const;
  Shape Judged(Shape shape, int64_t fitting) const;
  bool IsStray(int64_t count) const;
  void DecideNumbers(char decimal, FileColumn& column) const;
  void DecideAmounts(char decimal, FileColumn& column) const;
  void DecideText(FileColumn& column) const;
  void DecideDates(const ReadSettings& settings, FileColumn& column) const;

  int64_t values_ = 0;
  int64_t booleans_ = 0;
  int64_t strings_ = 0;  // Numbers and booleans that the format calls text.
  int64_t not_finite_ = 0;
  int64_t nested_ = 0;
  bool has_blank_ = false;  // A string with nothing in it.
  bool needs_text_ = false;
  Count texts_;
  int64_t placeholders_ = 0;  // These are among the texts, as are the next.
  Count amounts_;
  std::vector<Tally> of_amounts_;  // None or one: the amounts, as the numbers that they may be.
  std::set<std::string_view> units_;
  CodeSigns codes_;

  Numbers numbers_;  // With no mark in them.
  Numbers with_point_;
  Numbers with_comma_;
  Count unclear_points_;  // These two are among both of the above.
  Count unclear_commas_;

  int64_t moments_ = 0;
  Shape::Kind moment_kind_ = Shape::Kind::kDate;
  Count day_first_;  // Only so.
  Count month_first_;
  Count either_order_;
  Count short_years_;

  // With `nested: typed`. See tally_nested.cc.
  int64_t objects_ = 0;
  int64_t arrays_ = 0;
  int64_t last_object_ = 0;  // Of a member: the number of the last object that had it.
  bool unruly_ = false;      // Its objects' keys cannot be the members of a struct.
  std::vector<Part> members_;
  std::vector<Tally> elements_;  // None or one.
};

struct Tally::Part {
  std::string name;
  Tally tally;
};

// What a folder such as year=2026/ gives: an integer, a date or text.
Shape ShapeOfFolderValue(const std::optional<std::string>& value);

}  // namespace cupel::bronze
