#include "cli/init/yaml_text.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"

namespace cupel::cli {

std::string SchemaLine(std::string_view kind) {
  return fmt::format("# yaml-language-server: $schema={}{}/{}.json\n", kind == "cupel" ? "" : "../",
                     kSchemaFolder, kind);
}

bool IsControl(unsigned char c) { return c < ' ' || c == 0x7F; }

std::string WithoutVariables(std::string_view text) { return ReplaceAll(text, "${", "$${"); }

std::string Scalar(const std::string& text) {
  const bool bare = !text.empty() && PercentEncode(text, "/*< ") == text && Trim(text) == text &&
                    (std::isalpha(static_cast<unsigned char>(text[0])) != 0 ||
                     text.starts_with("../") || text[0] == '/') &&
                    !HasName({"null", "true", "false", "yes", "no", "on", "off", "y", "n"}, text);
  return bare ? text : DumpJson(WithoutVariables(text));
}

std::string Comment(std::string text) {
  std::ranges::replace_if(text, IsControl, ' ');
  return "# " + text;
}

std::string List(std::vector<std::string> items) {
  std::ranges::transform(items, items.begin(), Scalar);
  return "[" + Join(items, ", ") + "]";
}

std::string Block(const std::vector<std::string>& lines) {
  if (std::ranges::any_of(Join(lines, ""), IsControl)) return Scalar(Join(lines, "\n")) + "\n";
  return "|\n  " + WithoutVariables(Join(lines, "\n  ")) + "\n";
}

}  // namespace cupel::cli
