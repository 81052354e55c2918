#include "transform/incremental/rule_probe.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "sql/tokens.h"

namespace cupel {
namespace {

using Outcome = Rule::Outcome;

// A rule in the two lists. Null in the one that lacks it.
struct Aligned {
  const Rule* before = nullptr;
  const Rule* now = nullptr;
};

bool SameText(const UserSql& a, const UserSql& b) { return Trim(a.text) == Trim(b.text); }

// Whether they do the same to a row that both match.
bool SameEffect(const Rule& a, const Rule& b) {
  return a.name == b.name && a.then == b.then &&
         std::ranges::equal(a.set, b.set, [](const auto& x, const auto& y) {
           return x.first == y.first && SameText(x.second, y.second);
         });
}

bool Differs(const Aligned& rule) {
  return rule.before == nullptr || rule.now == nullptr ||
         !SameText(rule.before->when, rule.now->when) ||
         rule.before->skip_deletes != rule.now->skip_deletes;
}

// Pairs as many as keep their order, which shows in values, flags and reasons. A rule that has
// moved past others counts as removed and added.
std::vector<Aligned> Align(const std::vector<const Rule*>& before,
                           const std::vector<const Rule*>& now) {
  // How many can be paired from these two places on.
  std::vector<std::vector<int>> most(before.size() + 1, std::vector<int>(now.size() + 1));
  for (size_t i = before.size(); i-- > 0;) {
    for (size_t j = now.size(); j-- > 0;) {
      most[i][j] = SameEffect(*before[i], *now[j]) ? most[i + 1][j + 1] + 1
                                                   : std::max(most[i + 1][j], most[i][j + 1]);
    }
  }
  std::vector<Aligned> aligned;
  for (size_t i = 0, j = 0; i < before.size() || j < now.size();) {
    const bool both = i < before.size() && j < now.size();
    if (both && SameEffect(*before[i], *now[j])) {
      aligned.push_back({before[i++], now[j++]});
    } else if (both ? most[i + 1][j] >= most[i][j + 1] : i < before.size()) {
      aligned.push_back({.before = before[i++]});
    } else {
      aligned.push_back({.now = now[j++]});
    }
  }
  return aligned;
}

// Fixes apply before all other rules, wherever they are written.
std::vector<Aligned> InOrderOfWork(const std::vector<Rule>& before, const std::vector<Rule>& now) {
  std::vector<Aligned> all;
  for (const bool fixes : {true, false}) {
    const auto among = [&](const std::vector<Rule>& rules) {
      std::vector<const Rule*> found;
      for (const Rule& rule : rules) {
        if ((rule.then == Outcome::kFix) == fixes) found.push_back(&rule);
      }
      return found;
    };
    for (const Aligned& rule : Align(among(before), among(now))) all.push_back(rule);
  }
  return all;
}

bool SetsAnyOf(const Rule& rule, const std::vector<std::string>& names) {
  // COLUMNS(…) reads columns that it does not name.
  return std::ranges::any_of(rule.set, [&](const auto& each) {
    return HasName(names, each.first) || HasName(names, "columns");
  });
}

}  // namespace

void AddNamesIn(const UserSql& sql, std::vector<std::string>& names) {
  for (sql::Token& token : sql::Tokenize(sql.text)) {
    if (token.IsName()) names.push_back(std::move(token.text));
  }
}

RuleProbe ProbeOf(const std::vector<Rule>& before, const DerivedTable& now) {
  RuleProbe probe;
  const auto add = [&](Rule rule) {
    rule.name = std::to_string(probe.rules.size());
    if (rule.then != Outcome::kFix) rule.then = Outcome::kDrop;
    AddNamesIn(rule.when, probe.mentioned);
    for (const auto& [column, value] : rule.set) AddNamesIn(value, probe.mentioned);
    if (rule.skip_deletes) AddNamesIn(now.unique.value().delete_when.value(), probe.mentioned);
    return probe.rules.emplace_back(std::move(rule)).name;
  };
  // From the last to the first, so that it is known what later rules read. Rows go through the old
  // fixes. A new fix is only tried, just before: up to where they first disagree, both see one row.
  const std::vector<Aligned> aligned = InOrderOfWork(before, now.rules);
  for (const Aligned& rule : std::views::reverse(aligned)) {
    if (!Differs(rule)) {
      if (SetsAnyOf(*rule.before, probe.mentioned)) add(*rule.before);
      continue;
    }
    RuleProbe::Pair pair;
    if (rule.before != nullptr) {
      pair.before = add(*rule.before);
      pair.counted_as = rule.before->name;
    }
    if (rule.now != nullptr) {
      Rule tried = *rule.now;
      tried.set.clear();
      pair.now = add(std::move(tried));
    }
    probe.compared.push_back(std::move(pair));
  }
  std::ranges::reverse(probe.rules);
  return probe;
}

}  // namespace cupel
