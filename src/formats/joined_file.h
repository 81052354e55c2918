// Several tables that came in one file, as one: a workbook's sheets, or an archive's members.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "formats/source_file.h"

namespace cupel::bronze {

inline constexpr const char* kSheetColumn = "_sheet";
inline constexpr const char* kMemberColumn = "_member";

struct FileParts {
  struct Part {
    std::string name;
    std::function<std::unique_ptr<SourceFile>()> open;  // It is kept for as long as the file is.
  };
  std::string format;
  std::string setting;  // What a part is called, which is also the key that picks one.
  std::vector<Part> parts;
  std::vector<std::string> notices;
};

// Each part is read as a file of its own would be, and their columns meet by name. The rows keep
// the order of the parts.
std::unique_ptr<SourceFile> OpenJoinedFile(FileParts parts, const ReadContext& context);

}  // namespace cupel::bronze
