// Pieces of a project's YAML, in which any text stays that text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cupel::cli {

inline constexpr std::string_view kSchemaFolder = ".cupel/schema";

// The first line of a file, by which an editor finds its JSON Schema.
std::string SchemaLine(std::string_view kind);

bool IsControl(unsigned char c);
std::string WithoutVariables(std::string_view text);
// Bare where YAML would read it as this very text, in a list or outside one.
std::string Scalar(const std::string& text);
std::string Comment(std::string text);
std::string List(std::vector<std::string> items);
// Lines of SQL, as the value of a key at the top of a file.
std::string Block(const std::vector<std::string>& lines);

}  // namespace cupel::cli
