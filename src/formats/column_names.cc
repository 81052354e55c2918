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
namespace {

constexpr size_t kNowhere = SIZE_MAX;

// Each name's place, by its spelling before DistinctNames told it from one in another case.
std::map<std::string, size_t> BySpelling(const std::vector<std::string>& names) {
  std::map<std::string, std::string> by_lower;
  for (const std::string& name : names) by_lower.emplace(Lower(name), name);
  std::map<std::string, size_t> places;
  for (size_t i = 0; i < names.size(); ++i) {
    const size_t cut = names[i].rfind('_');
    const std::string stem = names[i].substr(0, cut);
    const auto twin = by_lower.find(Lower(stem));
    const bool renamed = twin != by_lower.end() && twin->second != stem &&
                         ParseInteger(names[i].substr(cut + 1)).value_or(0) > 1;
    places.emplace(renamed ? stem : names[i], i);
  }
  return places;
}

}  // namespace

std::vector<size_t> PlaceColumns(const std::vector<std::string>& names,
                                 std::vector<std::string>& known, Placing placing) {
  std::vector<size_t> places(names.size(), kNowhere);
  std::vector<bool> claimed(known.size());
  if (placing.by_spelling) {
    const std::map<std::string, size_t> theirs = BySpelling(known);
    for (const auto& [spelling, own] : BySpelling(names)) {
      const auto same = theirs.find(spelling);
      if (same != theirs.end()) claimed[places[own] = same->second] = true;
    }
  }
  for (const auto form : {Lower, Folded}) {
    std::map<std::string, size_t> unclaimed;
    for (size_t i = 0; i < known.size(); ++i) {
      if (claimed[i]) continue;
      size_t& place = unclaimed.try_emplace(form(known[i]), i).first->second;
      if (Lower(known[i]) < Lower(known[place])) place = i;
    }
    for (size_t i = 0; i < names.size(); ++i) {
      if (places[i] != kNowhere) continue;
      if (const auto alike = unclaimed.extract(form(names[i]))) {
        claimed[places[i] = alike.mapped()] = true;
      }
    }
  }
  std::set<std::string> taken;
  for (const std::string& name : known) taken.insert(Lower(name));
  for (size_t i = 0; i < names.size(); ++i) {
    if (places[i] != kNowhere) continue;
    places[i] = known.size();
    std::string& name = known.emplace_back(names[i]);
    for (int copy = 2; !taken.insert(Lower(name)).second; ++copy) {
      name = fmt::format("{}_{}", names[i], copy);
    }
  }
  return places;
}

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
