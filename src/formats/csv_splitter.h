// Splits delimited text into records and fields, as RFC 4180 has it, with any line end.
//
// A stray quote must not swallow the lines after it. So a record that runs over several lines is
// believed only if it closes properly and has the right number of fields; otherwise its first line
// alone is bad, and the next line starts afresh.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/limits.h"

namespace cupel::bronze {

struct CsvDialect {
  std::string delimiter = ",";  // Empty for a single column.
  char quote = '"';
  bool backslash = false;  // \" is a quote.
  bool padded = false;     // Spaces around a field are no part of it.
  char line_end = '\n';    // What line numbers count.
  size_t width = 0;        // Fields in a record; 0 until that is known.
  bool ragged = false;     // A record may leave out empty fields at its end.
};

struct CsvField {
  std::string_view text;
  bool quoted = false;
  bool escaped = false;  // It needs Unescape.
};

class CsvSplitter {
 public:
  enum class Outcome { kRecord, kBad, kIncomplete };

  // `whole` says that no more text follows.
  CsvSplitter(const CsvDialect& dialect, std::string_view text, bool whole)
      : dialect_(dialect), text_(text), whole_(whole) {}

  // Splits the record that starts at `start`. Throws kData past the limit on a line's length.
  Outcome Split(size_t start);

  const std::vector<CsvField>& fields() const { return fields_; }
  size_t end() const { return end_; }  // Of the record or the bad line, before its line end.
  bool multiline() const { return multiline_; }
  std::string_view fault() const { return fault_; }
  bool blank() const;
  bool FitsWidth() const;

  std::string Unescape(std::string_view text) const;

 private:
  bool SplitUsual(size_t start);
  Outcome SplitFields(size_t at);
  size_t FindFieldEnd(size_t at) const;
  size_t SkipSpaces(size_t at) const;
  size_t TakeQuoted(size_t at);
  Outcome Fault(std::string_view fault);

  const CsvDialect& dialect_;
  std::string_view text_;
  bool whole_;
  std::vector<CsvField> fields_;
  size_t end_ = 0;
  bool multiline_ = false;
  std::string_view fault_;
};

inline bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }
// The place of the first line end from `at` on, or the text's size.
size_t FindLineEnd(std::string_view text, size_t at);

}  // namespace cupel::bronze
