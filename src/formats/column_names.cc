#include "formats/column_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/text.h"
#include "formats/limits.h"
#include "table/provenance.h"

namespace cupel::bronze {

std::string Folded(std::string_view name) {
  std::string folded = Lower(Trim(name));
  std::ranges::replace_if(folded, [](char c) { return c == ' ' || c == '-'; }, '_');
  return folded;
}

std::vector<std::string> DistinctNames(const std::vector<std::string>& header) {
  if (header.size() > kMaxColumns) RefuseManyColumns();
  std::vector<std::string> names = header;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) names[i] = fmt::format("column_{}", i + 1);
  }
  // Between "id" and "ID" the spelling decides, so that the columns' order does not.
  std::vector<size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) { return names[a] > names[b]; });

  std::set<std::string> taken = {kLoadIdColumn,  kRowColumn,     kSourceFileColumn, "_reasons",
                                 kProblemColumn, kRescuedColumn, kIngestedAtColumn};
  std::vector<size_t> repeated;
  for (const size_t i : order) {
    if (!taken.insert(Lower(names[i])).second) repeated.push_back(i);
  }
  std::map<std::string, int> copies;
  for (const size_t i : repeated) {
    const std::string stem = names[i];
    int& copy = copies.try_emplace(Lower(stem), 1).first->second;
    do {
      names[i] = fmt::format("{}_{}", stem, ++copy);
    } while (!taken.insert(Lower(names[i])).second);
  }
  return names;
}

}  // namespace cupel::bronze
