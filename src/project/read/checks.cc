// The `checks:` of any table.
#include <fmt/format.h>

#include "base/lists.h"
#include "base/text.h"
#include "project/read/files.h"
#include "project/read/values.h"

namespace cupel {
namespace {

Check::RowCountChange ReadRowCountChange(const YamlNode& node) {
  if (!node.is_map()) return {.max_decrease = node.Fraction(), .max_increase = node.Fraction()};
  node.AllowKeys({"max_decrease", "max_increase"});
  Check::RowCountChange change;
  if (const YamlNode* rise = node.Find("max_increase")) change.max_increase = rise->Fraction();
  if (node.Find("max_decrease") != nullptr || !change.max_increase) {
    change.max_decrease = ReadRate(node.Get("max_decrease"));
  }
  return change;
}

Check ReadTest(const YamlNode& node) {
  Check check;
  check.origin = node.origin;
  if (node.key == "sql") {
    check.test = Check::NoRows{ReadSql(node)};
  } else if (node.key == "row_count_change") {
    check.test = ReadRowCountChange(node);
  } else if (node.key == "freshness") {
    node.AllowKeys({"column", "max_age"});
    check.test = Check::Freshness{.column = node.Get("column").Text(),
                                  .max_age = node.Get("max_age").Duration()};
  } else {
    check.test = Check::MaxQuarantineRate{ReadRate(node)};
  }
  return check;
}

}  // namespace

std::vector<Check> ReadChecks(const YamlNode& file) {
  const std::vector<std::string> tests = {"sql", "row_count_change", "freshness",
                                          "max_quarantine_rate"};
  std::vector<std::string> keys = {"name", "description", "then"};
  Append(keys, tests);

  std::vector<Check> checks;
  std::vector<std::string> names;
  for (const YamlNode& item : file.ItemsOf("checks")) {
    item.AllowKeys(keys);
    const YamlNode* then = item.Find("then");
    const size_t before = checks.size();
    for (const YamlNode& entry : item.Entries()) {
      if (!HasName(tests, entry.key)) continue;
      Check check = ReadTest(entry);
      check.blocks = then == nullptr || then->OneOf({"fail", "warn"}) == "fail";
      check.name = item.TextOr("name", entry.key);
      const bool named = item.Find("name") != nullptr && checks.size() == before;
      if (!named && HasName(names, check.name)) check.name += fmt::format("_{}", checks.size() + 1);
      RequireNewName(names, check.name, "check", item);
      checks.push_back(std::move(check));
    }
    if (checks.size() == before) {
      item.Fail("this check tests nothing", "give one of " + Join(tests, ", "));
    }
  }
  return checks;
}

}  // namespace cupel
