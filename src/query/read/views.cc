#include "query/read/views.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"

namespace cupel::sql {
namespace {

constexpr int kUsesBeforeCopy = 3;
constexpr size_t kMostCopies = 16;
constexpr int64_t kMostRows = 50'000;
constexpr int64_t kMostBytes = 1'000'000;

bool IsSmall(const Table& table) {
  const Snapshot* snapshot = table.current_snapshot();
  if (snapshot == nullptr) return false;
  const auto total = [&](const char* key) {
    const auto found = snapshot->summary.find(key);
    return found == snapshot->summary.end() ? INT64_MAX
                                            : ParseInteger(found->second).value_or(INT64_MAX);
  };
  return total("total-records") <= kMostRows && total("total-files-size") <= kMostBytes;
}

}  // namespace

void Views::Define(const std::string& name, const std::string& relation) {
  std::string& known = relations_[Lower(name)];
  if (known == relation) return;
  session_.Execute(fmt::format("CREATE OR REPLACE TEMP VIEW {} AS {}", QuoteName(name), relation));
  known = relation;
}

std::optional<std::string> Views::Copy(const Table& table,
                                       const std::function<std::string()>& whole) {
  if (!IsSmall(table)) return std::nullopt;
  const std::string name = table.name().ToString() + "$copy";
  if (uses_.size() >= kMostCopies && !uses_.contains(name)) {
    session_.Execute("DROP TABLE IF EXISTS temp." + QuoteName(uses_.begin()->first));
    uses_.erase(uses_.begin());
  }
  Use& use = uses_[name];
  if (use.version != table.metadata_location()) use = {.version = table.metadata_location()};
  if (use.copied) return name;
  if (++use.count != kUsesBeforeCopy) return std::nullopt;  // A copy that failed is not retried.
  session_.Execute(fmt::format("CREATE OR REPLACE TEMP TABLE {} AS {}", QuoteName(name), whole()));
  use.copied = true;
  return name;
}

}  // namespace cupel::sql
