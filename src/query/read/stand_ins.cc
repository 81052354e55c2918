#include "query/read/stand_ins.h"

#include <fmt/format.h>

#include <utility>

#include "base/ids.h"
#include "base/quote.h"
#include "base/text.h"

namespace cupel::sql {
namespace {

constexpr size_t kMostKept = 128;

}  // namespace

void StandIns::Reset() {
  size_t kept = 0;
  for (auto& [columns, alike] : tables_) {
    kept += alike.names.size();
    alike.given = 0;
  }
  if (kept <= kMostKept) return;
  for (const auto& [columns, alike] : std::exchange(tables_, {})) {
    for (const std::string& name : alike.names) {
      session_.Execute("DROP TABLE IF EXISTS temp." + name);
    }
  }
}

std::string StandIns::Next(const std::vector<duck::ColumnType>& columns) {
  std::vector<std::string> parts;
  parts.reserve(columns.size());
  for (const duck::ColumnType& column : columns) {
    parts.push_back(QuoteName(column.name) + " " + column.type);
  }
  const std::string list = Join(parts, ", ");
  Alike& alike = tables_[list];
  if (alike.given == alike.names.size()) {
    const std::string name = "cupel_stand_in_" + Hex(RandomBytes(8));
    session_.Execute(fmt::format("CREATE TEMP TABLE {} ({})", name, list));
    alike.names.push_back(name);
  }
  return alike.names[alike.given++];
}

}  // namespace cupel::sql
