#include "server/pages/chart_columns.h"

#include <algorithm>

#include "base/text.h"

namespace cupel::server::pages {
namespace {

using bound::Meaning;
using Use = ChartColumn::Use;

// Of store_id, "Store ID" and StoreID alike.
std::vector<std::string> WordsOf(const std::string& name) {
  std::string parted;
  for (size_t i = 0; i < name.size(); ++i) {
    const auto c = static_cast<unsigned char>(name[i]);
    const bool begins =
        i > 0 && std::isupper(c) != 0 && std::islower(static_cast<unsigned char>(name[i - 1])) != 0;
    if (begins) parted += '_';
    parted += c == ' ' ? '_' : name[i];
  }
  return Split(parted, '_');
}

Meaning GuessFromName(const std::string& name) {
  const std::vector<std::string> words = WordsOf(name);
  for (const char* word : {"avg", "average", "mean", "median", "rate", "ratio", "per", "percent",
                           "pct", "share", "price", "rating", "score"}) {
    if (HasName(words, word) && !HasName({"id", "code"}, words.back())) return Meaning::kFigure;
  }
  if (SameName(words.back(), "rank")) return Meaning::kRank;
  if (SameName(words.front(), "min")) return Meaning::kLeast;
  if (SameName(words.front(), "max")) return Meaning::kGreatest;
  const bool names =
      name.ends_with("ID") || HasName({"id", "key", "code", "no", "number", "zip", "type", "year",
                                       "quarter", "month", "week", "weekday", "day", "hour"},
                                      words.back());
  return names ? Meaning::kGroup : Meaning::kSum;
}

ChartColumn Describe(const Field& field, Meaning meaning) {
  const TypeId id = field.type.id;
  ChartColumn column{.name = field.name, .is_number = id >= TypeId::kInt && id <= TypeId::kDecimal};
  if (column.is_number && meaning == Meaning::kStored) meaning = GuessFromName(field.name);
  const bool ours = field.name.starts_with('_') || field.name.starts_with("dq_");
  if (ours || field.type.nested() || meaning == Meaning::kRank) return column;
  if (column.is_number) {
    column.use = meaning >= Meaning::kSum ? Use::kMeasure : Use::kCode;
    column.merger = meaning == Meaning::kSum        ? "sum"
                    : meaning == Meaning::kLeast    ? "min"
                    : meaning == Meaning::kGreatest ? "max"
                                                    : "";
  } else if (meaning != Meaning::kLeast && meaning != Meaning::kGreatest) {
    const bool time = id == TypeId::kDate || id == TypeId::kTimestamp || id == TypeId::kTimestampTz;
    column.use = time ? Use::kTime : Use::kName;
  }
  return column;
}

}  // namespace

std::vector<ChartColumn> ChartColumnsOf(const Schema& schema, const Meanings& meanings) {
  std::vector<ChartColumn> columns;
  columns.reserve(schema.fields.size());
  const bool grouped = std::ranges::any_of(
      meanings, [](const auto& each) { return each.second == Meaning::kGroup; });
  for (const Field& field : schema.fields) {
    const auto known = meanings.find(Lower(field.name));
    const Meaning meaning = known == meanings.end() ? Meaning::kStored : known->second;
    ChartColumn& column = columns.emplace_back(Describe(field, meaning));
    // What was found for each group, as its best month, is not what the rows are of.
    if (grouped && !column.is_number && meaning == Meaning::kFigure) column = {.name = field.name};
  }
  return columns;
}

}  // namespace cupel::server::pages
