#include "engine/trino/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/lists.h"
#include "base/text.h"

namespace cupel::trino {
namespace {

constexpr size_t kLongestHint = 40;

std::string Definition(const Term& term, const Term& column) {
  return fmt::format("\n  {} AS {}", term.sql, column.sql);
}

}  // namespace

std::vector<Term> Both(std::vector<Term> left, const std::vector<Term>& right) {
  Append(left, right);
  return left;
}

void Steps::Provide(const std::vector<bound::ColumnId>& columns, const Step& step) {
  for (size_t i = 0; i < columns.size(); ++i) terms_[columns[i]] = step.columns.at(i);
}

std::vector<Term> Steps::TermsOf(const std::vector<bound::ColumnId>& columns) const {
  std::vector<Term> terms;
  terms.reserve(columns.size());
  for (const bound::ColumnId column : columns) terms.push_back(terms_.at(column));
  return terms;
}

Term Steps::NewColumn(const bound::Type& type, const std::string& hint) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool plain = !hint.empty() && hint.size() < kLongestHint &&
                     std::ranges::all_of(hint, in_word) && std::isdigit(hint[0]) == 0;
  return {fmt::format("{}_{}", plain ? hint : "c", ++columns_), type};
}

std::string Steps::Add(const std::string& sql) { return Add(Entry{.select = sql}); }

std::string Steps::Add(Entry entry) {
  entry.name = fmt::format("s{}", ++steps_);
  return entries_.emplace_back(std::move(entry)).name;
}

Step Steps::Select(const std::string& verb, const std::vector<Term>& terms, const std::string& rest,
                   const std::vector<std::string>& hints) {
  Step step;
  std::vector<std::string> list;
  for (size_t i = 0; i < terms.size(); ++i) {
    step.columns.push_back(NewColumn(terms[i].type, hints.empty() ? "" : hints[i]));
    list.push_back(Definition(terms[i], step.columns.back()));
  }
  if (list.empty()) list.push_back(Definition({"0"}, NewColumn({"INTEGER"})));
  step.name = Add(fmt::format("{}{}\n  {}", verb, Join(list, ","), rest));
  return step;
}

Step Steps::Renamed(const Step& step) {
  std::vector<Term> terms = step.columns;
  for (const SortKey& key : step.order) terms.push_back(key.value);
  std::vector<std::string> hints;
  hints.reserve(terms.size());
  for (const Term& term : terms) hints.push_back(term.sql.substr(0, term.sql.rfind('_')));
  Step renamed = Select("SELECT", terms, "FROM " + step.name, hints);
  for (size_t i = 0; i < step.order.size(); ++i) {
    renamed.order.push_back({renamed.columns[step.columns.size() + i], step.order[i].direction});
  }
  renamed.columns.resize(step.columns.size());
  return renamed;
}

Step Steps::Where(Step step, const std::string& condition) {
  step.name = Add(fmt::format("SELECT * FROM {} WHERE {}", step.name, condition));
  return step;
}

std::vector<Term> Steps::Extend(Step& step, const std::vector<Term>& terms,
                                const std::vector<std::string>& hints) {
  Entry entry{.select = "SELECT *", .extended = step.name};
  std::vector<Term> columns = terms;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (std::ranges::count(step.columns, terms[i].sql, &Term::sql) > 0) continue;
    columns[i] = NewColumn(terms[i].type, hints.empty() ? "" : hints[i]);
    entry.select += "," + Definition(terms[i], columns[i]);
    entry.added.push_back(columns[i].sql);
  }
  if (!entry.added.empty()) step.name = Add(std::move(entry));
  return columns;
}

Term Steps::ExtendEarly(Step& step, const Term& term) {
  const auto is_read = [&](const std::string& name) {
    return term.sql.find(name) != std::string::npos;
  };
  std::vector<Entry> later;
  for (;;) {
    const auto entry = std::ranges::find(entries_, step.name, &Entry::name);
    if (entry->extended.empty() || std::ranges::any_of(entry->added, is_read)) break;
    step.name = entry->extended;
    later.push_back(std::move(*entry));
    entries_.erase(entry);
  }
  Term column = Extend(step, {term})[0];
  for (Entry& entry : std::views::reverse(later)) {
    entry.extended = step.name;
    step.name = Add(std::move(entry));
  }
  return column;
}

std::string Steps::Sql() const {
  std::vector<std::string> list;
  list.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    list.push_back(fmt::format("{} AS ({}{}{})", entry.name, entry.select,
                               entry.extended.empty() ? "" : "\n  FROM ", entry.extended));
  }
  return "WITH\n" + Join(list, ",\n");
}

}  // namespace cupel::trino
