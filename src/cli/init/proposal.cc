#include "cli/init/proposal.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/quote.h"
#include "base/text.h"
#include "cli/init/names.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/types.h"
#include "ingest/ingest.h"

namespace cupel::cli {
namespace {

using Column = Proposal::Column;

constexpr size_t kMaxRules = 12;
constexpr size_t kMaxMeasures = 4;
constexpr size_t kMaxKeyTrials = 12;
constexpr size_t kMaxStudiedColumns = 200;
constexpr int64_t kMaxCategories = 30;
// Among fewer rows than this, any column may be unique by chance.
constexpr int64_t kRowsForChance = 50;
constexpr std::string_view kNoValue =
    "'', '-', '?', 'NA', 'N/A', 'n/a', '#N/A', 'None', 'NULL', 'null', 'NaN'";
// An amount that a cast cannot misread, perhaps with a currency sign.
constexpr std::string_view kAmount =
    R"('-?([$€£] ?-?[1-9]\d{0,2}(,\d{3})+|[$€£]? ?-?(0|[1-9]\d{0,11}))(\.\d{1,2}|\.\d{4,6})?')";

bool HasWord(const Column& column, const std::vector<std::string>& words) {
  return std::ranges::any_of(Split(column.name, '_'),
                             [&](const auto& word) { return HasName(words, word); });
}

bool IsIdentifier(const Column& column) {
  const TypeId type = column.type.id;
  const bool whole = type == TypeId::kInt || type == TypeId::kLong || type == TypeId::kString ||
                     (type == TypeId::kDecimal && column.type.scale == 0);
  return whole && HasName({"id", "key", "code", "no", "nr", "number", "uuid", "guid", "sku", "ref",
                           "line", "email"},
                          Split(column.name, '_').back());
}

bool IsTime(const Column& column) {
  const TypeId type = column.type.id;
  return type == TypeId::kDate || type == TypeId::kTimestamp || type == TypeId::kTimestampTz;
}

bool IsMeasure(const Column& column) {
  return column.type.id >= TypeId::kInt && column.type.id <= TypeId::kDecimal &&
         column.distinct > 0 && !IsIdentifier(column) &&
         !HasWord(column, {"id", "year", "month", "day", "type", "zip", "postcode", "phone", "lat",
                           "lon", "lng", "latitude", "longitude", "nanos"});
}

// Whether its sum means something.
bool AddsUp(const Column& column) {
  return HasWord(column, {"amount", "total", "revenue", "sales", "cost", "quantity", "qty", "count",
                          "units", "fare", "tip", "tax", "profit", "fee", "cents"}) &&
         !HasWord(column, {"unit", "rate", "pct"});
}

class Proposer {
 public:
  Proposer(const Table& bronze, duck::Session& session) : bronze_(bronze), session_(session) {
    const Rows words = session.Query(
        "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'");
    for (size_t row = 0; row < words.size(); ++row) keywords_.insert(words.Text(row, 0));
    const bool problems = bronze.schema().Find(kProblemColumn) != nullptr;
    session.Execute(fmt::format("CREATE TEMP VIEW landed AS FROM {} {}",
                                duck::ScanSql(session, bronze.PlanScan()),
                                problems ? "WHERE _problem IS NULL" : ""));
  }

  Proposal Run(const std::vector<std::string>& as_text) {
    proposal_.rows = Count("SELECT count(*) FROM landed");
    AddColumns(as_text);
    Measure();
    FindKey();
    SuggestRules();
    Summarize();
    return std::move(proposal_);
  }

 private:
  int64_t Count(const std::string& sql) { return session_.Query(sql).Integer(0, 0); }

  std::string SqlName(const std::string& name) const {
    const bool plain = name == ColumnNameFrom(name) && PercentEncode(name) == name;
    return plain && !keywords_.contains(name) ? name : QuoteName(name);
  }

  std::span<Column> Studied() {
    return std::span(proposal_.columns)
        .first(std::min(proposal_.columns.size(), kMaxStudiedColumns));
  }

  void AddColumns(const std::vector<std::string>& as_text) {
    std::vector<std::string> names = {"dq_passed", "dq_flags"};
    for (const Field& field : bronze_.schema().fields) {
      if (HasName(
              {kLoadIdColumn, kSourceFileColumn, kIngestedAtColumn, kProblemColumn, kRescuedColumn},
              field.name)) {
        continue;
      }
      const std::string& name = names.emplace_back(Unused(ColumnNameFrom(field.name), names));
      proposal_.columns.push_back({name, SqlName(name), SqlName(field.name), field.type});
    }
    std::vector<std::string> select;
    for (Column& column : Studied()) {
      const bool left = std::ranges::any_of(
          as_text, [&](const auto& name) { return ColumnNameFrom(name) == column.name; });
      const bool cast = column.type.id == TypeId::kString && !left && !IsIdentifier(column) &&
                        FindAmounts(column);
      const std::string type = duck::SqlType(column.type);
      select.push_back(
          fmt::format("TRY_CAST({} AS {}) AS {}", column.expression, type, column.sql_name));
      if (cast) column.expression += "::" + type;
    }
    session_.Execute("CREATE TEMP VIEW silver AS SELECT " + Join(select, ", ") + " FROM landed");
  }

  // Text that is nearly all numbers, but for a currency sign or words such as n/a. It gives
  // such a column its type, and the expression that is to be cast to it.
  bool FindAmounts(Column& column) {
    const Rows found = session_.Query(fmt::format(
        R"(SELECT count(*) FILTER (NOT blank), count(*) FILTER (fits),
             count(*) FILTER (regexp_matches(v, '^(0|\+)\d|^\d{{13}}')),
             max(length(regexp_extract(v, '\.(\d+)', 1))) FILTER (fits),
             count(DISTINCT sign) FILTER (fits), min(sign) FILTER (fits),
             string_agg(DISTINCT v, '|' ORDER BY v) FILTER (blank)
           FROM (SELECT {} AS v, v IN ({}) AS blank, regexp_full_match(v, {}) AS fits,
                   nullif(regexp_extract(v, '[$€£]'), '') AS sign FROM landed))",
        column.expression, kNoValue, kAmount));
    const int64_t amounts = found.Integer(0, 1);
    const bool signed_alike = found.Integer(0, 4) <= 1;
    if (amounts == 0 || amounts * 10 < found.Integer(0, 0) * 8 || found.Integer(0, 2) > 0 ||
        !signed_alike) {
      return false;
    }
    if (found.cells[0][6]) {
      for (const std::string& blank : Split(found.Text(0, 6), '|')) {
        column.expression = fmt::format("nullif({}, {})", column.expression, QuoteText(blank));
      }
    }
    if (found.cells[0][5]) {
      column.expression = fmt::format(R"(regexp_replace({}, '[{}] ?|,(\d{{3}})', '\1', 'g'))",
                                      column.expression, found.Text(0, 5));
    }
    const int scale = std::max(2, static_cast<int>(found.Integer(0, 3)));
    column.type = {TypeId::kDecimal, 18, scale};
    return true;
  }

  void Measure() {
    std::vector<std::string> counts;
    for (const Column& column : Studied()) {
      counts.push_back(fmt::format("count({0}), approx_count_distinct({0})", column.sql_name));
    }
    const Rows found = session_.Query("SELECT " + Join(counts, ", ") + " FROM silver");
    for (size_t i = 0; i < counts.size(); ++i) {
      proposal_.columns[i].missing = proposal_.rows - found.Integer(0, 2 * i);
      proposal_.columns[i].distinct = found.Integer(0, (2 * i) + 1);
    }
  }

  std::vector<std::vector<const Column*>> KeyCandidates() {
    std::vector<const Column*> identifiers;
    for (const Column& column : Studied()) {
      if (IsIdentifier(column) && column.missing * 10 <= proposal_.rows) {
        identifiers.push_back(&column);
      }
    }
    const bool many = proposal_.rows >= kRowsForChance;
    std::vector<std::vector<const Column*>> keys;
    for (const Column* column : identifiers) {
      if (keys.empty() || column->name == "id" || many) keys.push_back({column});
    }
    for (size_t i = 1; i < identifiers.size(); ++i) {
      if (many || HasWord(*identifiers[i], {"line"})) {
        keys.push_back({identifiers[0], identifiers[i]});
      }
    }
    const Column& first = proposal_.columns.front();
    const bool whole = first.type.id == TypeId::kLong || first.type.id == TypeId::kString;
    if (many && whole && first.missing == 0 && !AddsUp(first)) keys.push_back({&first});
    keys.resize(std::min(keys.size(), kMaxKeyTrials));
    return keys;
  }

  // A key may repeat, as it does where exports overlap, but only on rows that are the same.
  void FindKey() {
    for (const std::vector<const Column*>& key : KeyCandidates()) {
      std::vector<std::string> names;
      for (const Column* column : key) names.push_back(column->sql_name);
      const Rows found = session_.Query(
          fmt::format("SELECT max(versions), sum(copies - 1) FROM (SELECT count(*) AS copies, "
                      "count(DISTINCT hash(*COLUMNS(*))) AS versions FROM silver WHERE {} IS NOT "
                      "NULL GROUP BY {})",
                      Join(names, " IS NOT NULL AND "), "silver." + Join(names, ", silver.")));
      if (found.Integer(0, 0) != 1) continue;
      proposal_.duplicates = found.Integer(0, 1);
      for (const Column* column : key) {
        proposal_.key.push_back(column->name);
        proposal_.rules.push_back({"missing_" + column->name, column->sql_name + " IS NULL",
                                   "quarantine", column->missing});
      }
      return;
    }
  }

  // A rule names what is rare: what a third of the rows do is the way that the data is.
  void SuggestRules() {
    std::vector<Proposal::Rule> rules;
    const Column* earlier = nullptr;
    for (const Column& column : Studied()) {
      const std::string& name = column.sql_name;
      if (IsMeasure(column)) rules.push_back({"negative_" + column.name, name + " < 0"});
      const bool vital = IsTime(column) || AddsUp(column);
      if ((column.missing > 0 || vital) && !HasName(proposal_.key, column.name)) {
        rules.push_back({"missing_" + column.name, name + " IS NULL"});
      }
      if (!IsTime(column)) continue;
      if (earlier != nullptr) {
        rules.push_back({fmt::format("{}_before_{}", column.name, earlier->name),
                         fmt::format("{} < {}", name, earlier->sql_name)});
      }
      earlier = &column;
    }
    if (rules.empty()) return;
    std::vector<std::string> counts;
    for (const Proposal::Rule& rule : rules) {
      counts.push_back(fmt::format("count_if({})", rule.when));
    }
    const Rows found = session_.Query("SELECT " + Join(counts, ", ") + " FROM silver");
    for (size_t i = 0; i < rules.size(); ++i) rules[i].matches = found.Integer(0, i);
    std::erase_if(rules, [&](const auto& rule) { return rule.matches * 3 > proposal_.rows; });
    std::ranges::stable_partition(rules, [](const auto& rule) { return rule.matches > 0; });
    for (Proposal::Rule& rule : rules) {
      rule.then = "flag";
      if (proposal_.rules.size() < kMaxRules) proposal_.rules.push_back(std::move(rule));
    }
  }

  void Summarize() {
    Proposal::Summary& summary = proposal_.summary;
    const std::span<Column> columns = Studied();
    std::vector<std::string> groups;
    if (const auto time = std::ranges::find_if(columns, IsTime); time != columns.end()) {
      groups.emplace_back("month");
      summary.select.push_back(
          fmt::format("date_trunc('month', {})::DATE AS month", time->sql_name));
    }
    const auto category = std::ranges::find_if(columns, [&](const Column& column) {
      return column.type.id == TypeId::kString && !HasName({"month", "row_count"}, column.name) &&
             column.distinct > 1 && column.distinct <= std::min(kMaxCategories, proposal_.rows / 2);
    });
    if (category != columns.end()) {
      groups.push_back(category->name);
      summary.select.push_back(category->sql_name);
    }
    summary.select.emplace_back("count(*) AS row_count");
    const size_t measures = AddMeasures(summary.select);
    summary.name = groups.empty() ? "totals" : "by_" + TableNameFrom(Join(groups, "_and_"));
    if (summary.name.ends_with('_')) summary.name = "totals";
    summary.question = fmt::format(
        "How many rows are there{}{}?",
        groups.empty() ? "" : " for each " + ReplaceAll(Join(groups, " and "), "_", " "),
        measures > 0 ? ", and what do they come to" : "");
  }

  size_t AddMeasures(std::vector<std::string>& select) {
    size_t count = 0;
    for (const bool sums : {true, false}) {
      for (const Column& column : Studied()) {
        if (!IsMeasure(column) || AddsUp(column) != sums || count == kMaxMeasures) continue;
        const char* function = sums ? "sum" : "avg";
        select.push_back(fmt::format("{}({}) AS {}", function, column.sql_name,
                                     SqlName(fmt::format("{}_{}", function, column.name))));
        ++count;
      }
    }
    return count;
  }

  const Table& bronze_;
  duck::Session& session_;
  std::set<std::string> keywords_;
  Proposal proposal_;
};

}  // namespace

Proposal Propose(const Table& bronze, const std::vector<std::string>& as_text,
                 duck::Session& session) {
  Proposal proposal = Proposer(bronze, session).Run(as_text);
  std::vector<std::string> names;
  for (Proposal::Rule& rule : proposal.rules) {
    rule.name = names.emplace_back(Unused(TableNameFrom(rule.name), names));
  }
  return proposal;
}

}  // namespace cupel::cli
