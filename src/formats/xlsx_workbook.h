// What a workbook's sheets share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/xlsx_archive.h"
#include "formats/xlsx_numbers.h"

namespace cupel::bronze {

struct Workbook {
  struct Sheet {
    std::string name;
    std::string part;
    bool hidden = false;
    uint64_t bytes = 0;  // Unpacked.
  };
  std::vector<Sheet> sheets;
  std::vector<NumberFormat> styles;
  Epoch epoch = Epoch::k1900;
  bool needs_calculation = false;  // Its writer left the formulas to whatever opens it.
  std::string strings;             // The shared ones, end to end.
  std::vector<size_t> string_ends;

  std::string_view SharedString(size_t index) const;
};

Workbook ReadWorkbook(XlsxArchive& archive);

// Undoes escapes such as _x000D_, each of which is a unit of UTF-16.
std::string UnescapeXlsx(std::string text);

// Gathers the text of a string's runs, without the phonetic guides.
class XlsxText {
 public:
  void Open(std::string_view element);
  void Close(std::string_view element);
  void Add(std::string_view text);
  // With its escapes undone. It then starts afresh.
  std::string Take();

 private:
  std::string text_;
  bool wanted_ = false;
  bool phonetic_ = false;
};

}  // namespace cupel::bronze
