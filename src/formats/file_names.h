// What the name of a file says of it, in a folder or in an archive.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/source_file.h"

namespace cupel::bronze {

// A file that no one means: a hidden one, an unfinished download, a marker that Spark leaves.
bool IsIncidental(std::string_view path);

// File names are any bytes, and a table's text is UTF-8.
std::string NameAsText(std::string name);

// Adds the columns that folders such as year=2026/ give a file. The innermost of a name holds.
void AddFolderColumns(std::string_view path, std::vector<FolderColumn>& columns);

// Runs of digits compare as numbers, so that export_9 comes before export_10.
bool NaturallyBefore(std::string_view a, std::string_view b);

// In lower case, and without .gz and its kin. Empty when there is none.
std::string ExtensionOf(std::string_view name);

}  // namespace cupel::bronze
