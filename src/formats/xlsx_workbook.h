// What a workbook's sheets share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/xlsx_archive.h"

namespace cupel::bronze {

// What a cell's number format says that its number is.
struct NumberFormat {
  enum class Kind { kNumber, kDate, kTimestamp, kTime, kCode };
  Kind kind = Kind::kNumber;
  size_t width = 0;  // Of a code such as 00123.
};

struct Workbook {
  struct Sheet {
    std::string name;
    std::string part;
    bool hidden = false;
  };
  std::vector<Sheet> sheets;
  std::vector<NumberFormat> styles;
  bool from_1904 = false;
  std::string strings;  // The shared ones, end to end.
  std::vector<size_t> string_ends;

  std::string_view SharedString(size_t index) const;
};

Workbook ReadWorkbook(XlsxArchive& archive);

// Gathers the text of a string's runs, or of a value, without the phonetic guides.
class XlsxText {
 public:
  void Open(std::string_view element);
  void Close(std::string_view element);
  void Add(std::string_view text);
  // With escapes such as _x000D_ undone. It then starts afresh.
  std::string Take();

 private:
  std::string text_;
  bool wanted_ = false;
  bool phonetic_ = false;
};

}  // namespace cupel::bronze
