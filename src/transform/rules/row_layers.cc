#include "transform/rules/row_layers.h"

#include <fmt/format.h>

#include "base/ids.h"
#include "base/lists.h"
#include "sql/compose.h"
#include "sql/kernels.h"

namespace cupel {
namespace {

constexpr size_t kBitsInMask = 62;

// Halved each time, so that hundreds of terms stay within DuckDB's limit on depth.
std::string Sum(std::span<const std::string> terms) {
  if (terms.size() == 1) return terms[0];
  const size_t half = terms.size() / 2;
  return "(" + Sum(terms.first(half)) + " + " + Sum(terms.subspan(half)) + ")";
}

}  // namespace

void RowLayers::Push(const std::vector<std::string>& items, const std::string& below,
                     const std::string& join) {
  if (!prepared_.empty()) {
    prepared_.insert(prepared_.begin(), "*");
    Push(std::exchange(prepared_, {}), "unguarded");
  }
  const bool first = query_.before.empty();
  const std::string layer = Select(items, first ? "" : "(\n");
  query_.before = layer + query_.before;
  query_.after += (first ? " AS " : "\n) AS ") + QuoteName(below) + join;
  if (sql::MayUseKernels(layer + join)) {
    kernel_before_ = query_.before.size();
    kernel_after_ = query_.after.size();
  }
}

// The layers above are left out, as binding them would take most of the time.
void RowLayers::UseKernels() {
  if (kernel_before_ == 0) return;
  const size_t above = query_.before.size() - kernel_before_;
  // The marks show where the input stood, whatever becomes of the text around it.
  const std::string mark = "/*" + Hex(RandomBytes(8)) + "*/";
  const std::string faster =
      sql::WithKernels(session_, query_.before.substr(above) + mark + stand_in_ + mark +
                                     query_.after.substr(0, kernel_after_));
  query_.before.replace(above, kernel_before_, faster.substr(0, faster.find(mark)));
  query_.after.replace(0, kernel_after_, faster.substr(faster.rfind(mark) + mark.size()));
}

void RowLayers::Prepare(const std::vector<std::string>& items) { Append(prepared_, items); }

std::string RowLayers::Top() const { return Named(query_.Over(stand_in_), "below"); }

std::vector<std::string> RowLayers::Check(
    const std::vector<std::pair<std::string, RowExpression>>& named,
    const std::vector<std::string>& columns) {
  std::vector<std::string> items;
  std::vector<std::string> types;
  items.reserve(named.size());
  for (const auto& [name, expression] : named) items.push_back(As(expression.sql, name));
  if (items.empty()) return types;
  try {
    for (duck::ColumnType& column : session_.Describe(Select(items, Top()))) {
      types.push_back(std::move(column.type));
    }
    return types;
  } catch (const Error&) {
    for (size_t i = 0; i < items.size(); ++i) {
      try {
        session_.Describe(Select({items[i]}, Top()));
      } catch (const Error& error) {
        FailInSql(error, named[i].second.written, named[i].second.what, columns);
      }
    }
    throw;
  }
}

std::string RowLayers::Define(Condition condition, const std::string& test) {
  const size_t place = query_.conditions.size();
  condition.column = Inner(fmt::format("{} {}", place, condition.name));
  condition.mask = place / kBitsInMask;
  condition.bit = int64_t{1} << (place % kBitsInMask);
  const std::string item =
      As(fmt::format("CASE WHEN {} THEN CAST({} AS BIGINT) ELSE 0 END", test, condition.bit),
         condition.column);
  query_.conditions.push_back(std::move(condition));
  return item;
}

std::string RowLayers::Any(const std::function<bool(const Condition&)>& wanted) const {
  std::map<size_t, int64_t> bits;
  for (const Condition& condition : query_.conditions) {
    if (wanted(condition)) bits[condition.mask] |= condition.bit;
  }
  std::vector<std::string> tests;
  tests.reserve(bits.size());
  for (const auto& [mask, set] : bits) {
    tests.push_back(fmt::format("({} & {}) <> 0", QuoteName(query_.masks.at(mask)), set));
  }
  return tests.empty() ? "false" : "(" + Join(tests, " OR ") + ")";
}

std::string RowLayers::Names(const std::function<bool(const Condition&)>& wanted) const {
  std::vector<std::string> names;
  for (const Condition& condition : query_.conditions) {
    if (!wanted(condition)) continue;
    names.push_back(fmt::format("CASE WHEN {} <> 0 THEN {} END", QuoteName(condition.column),
                                QuoteText(condition.name)));
  }
  if (names.empty()) return "CAST(NULL AS VARCHAR)";
  return fmt::format("CASE WHEN {} THEN concat_ws('|', {}) END", Any(wanted), Join(names, ", "));
}

std::vector<std::string> RowLayers::Masks() {
  std::vector<std::vector<std::string>> terms;
  for (const Condition& condition : query_.conditions) {
    terms.resize(condition.mask + 1);
    terms.back().push_back(QuoteName(condition.column));
  }
  std::vector<std::string> items;
  for (size_t i = 0; i < terms.size(); ++i) {
    query_.masks.push_back(Inner(fmt::format("mask{}", i)));
    items.push_back(As(Sum(terms[i]), query_.masks.back()));
  }
  return items;
}

}  // namespace cupel
