#include "cli/init/proposal.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/quote.h"
#include "base/text.h"
#include "cli/init/key_search.h"
#include "cli/init/names.h"
#include "cli/init/roles.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/types.h"
#include "formats/joined_file.h"
#include "ingest/ingest.h"

namespace cupel::cli {
namespace {

using Column = Proposal::Column;

constexpr size_t kMaxRules = 12;
constexpr size_t kMaxMeasures = 4;
constexpr size_t kMaxStudiedColumns = 200;
constexpr int64_t kMaxCategories = 30;
constexpr std::string_view kNoValue =
    "'', '-', '?', 'NA', 'N/A', 'n/a', '#N/A', 'None', 'NULL', 'null', 'NaN'";
// An amount that a cast cannot misread, perhaps with a currency sign.
constexpr std::string_view kAmount =
    R"('-?([$€£] ?-?[1-9]\d{0,2}(,\d{3})+|[$€£]? ?-?(0|[1-9]\d{0,11}))(\.\d{1,2}|\.\d{4,6})?')";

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

  Proposal Run(const std::string& table, const std::vector<std::string>& as_text) {
    proposal_.rows = Count("SELECT count(*) FROM landed");
    AddColumns(as_text);
    Measure();
    AddKey(table);
    SuggestRules();
    Summarize();
    for (const Column& column : Studied()) {
      if (column.type.id == TypeId::kList) AddChild(table, column);
    }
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
      proposal_.columns.back().origin =
          HasName({bronze::kSheetColumn, bronze::kMemberColumn}, field.name);
    }
    std::vector<std::string> select;
    for (Column& column : Studied()) {
      const bool left = std::ranges::any_of(
          as_text, [&](const auto& name) { return ColumnNameFrom(name) == column.name; });
      const bool text = column.type.id == TypeId::kString && !left;
      if (text) FindPadding(column);
      const bool cast = ((text || IsInteger(column)) && FindCompactDates(column)) ||
                        (text && !IsIdentifier(column) && FindAmounts(column));
      const std::string type = duck::SqlType(column.type);
      select.push_back(
          fmt::format("TRY(TRY_CAST({} AS {})) AS {}", column.expression, type, column.sql_name));
      if (cast) column.expression += "::" + type;
    }
    session_.Execute("CREATE TEMP VIEW silver AS SELECT " + Join(select, ", ") +
                     ", _load_id FROM landed");
  }

  // Spaces around text would split its groups and spoil its joins.
  void FindPadding(Column& column) {
    const std::string trimmed = fmt::format("trim({})", column.expression);
    if (Count(fmt::format("SELECT count_if({} <> {}) FROM landed", column.expression, trimmed)) >
        0) {
      column.expression = fmt::format("nullif({}, '')", trimmed);
    }
  }

  // Dates such as 20101229, with or without a time. Where the name says that they are dates, 0
  // means none and a few may be wrong. It gives the type and the expression, as FindAmounts does.
  bool FindCompactDates(Column& column) {
    const bool named = IsNamedAsTime(column);
    if (!named && (IsIdentifier(column) || AddsUp(column))) return false;
    const std::string text = column.expression + (IsInteger(column) ? "::VARCHAR" : "");
    const Rows found = session_.Query(fmt::format(
        R"(SELECT count(*) FILTER (NOT blank),
             count(*) FILTER (fits AND length(v) = 8), count(*) FILTER (fits AND length(v) = 14),
             string_agg(DISTINCT v, '|' ORDER BY v) FILTER (blank)
           FROM (SELECT v, v IN ('0', '-1', '00000000', '99999999', {1}) AS blank,
                   CASE WHEN regexp_full_match(v, '(19\d\d|20\d\d|9999)\d{{4}}(\d{{6}})?')
                     THEN try_strptime(rpad(v, 14, '0'), '%Y%m%d%H%M%S') IS NOT NULL END AS fits
                 FROM (SELECT {0} AS v FROM landed)))",
        text, kNoValue));
    const int64_t values = found.Integer(0, 0);
    const bool timed = found.Integer(0, 2) > found.Integer(0, 1);
    const int64_t dates = found.Integer(0, timed ? 2 : 1);
    if (dates == 0 || (named ? dates * 10 < values * 8 : dates < values || found.cells[0][3])) {
      return false;
    }
    column.expression = text;
    if (found.cells[0][3]) AddBlanks(found.Text(0, 3), column);
    column.expression =
        fmt::format("strptime({}, '%Y%m%d{}')", column.expression, timed ? "%H%M%S" : "");
    column.type = {timed ? TypeId::kTimestamp : TypeId::kDate};
    return true;
  }

  // `blanks` are parted by bars.
  static void AddBlanks(const std::string& blanks, Column& column) {
    for (const std::string& blank : Split(blanks, '|')) {
      column.expression = fmt::format("nullif({}, {})", column.expression, QuoteText(blank));
    }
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
    if (found.cells[0][6]) AddBlanks(found.Text(0, 6), column);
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
      const bool number = column.type.id >= TypeId::kInt && column.type.id <= TypeId::kDecimal;
      counts.push_back(
          fmt::format("count({0}), approx_count_distinct({0}), {1}", column.sql_name,
                      number ? fmt::format("count_if({0} <> trunc({0}))", column.sql_name) : "0"));
    }
    const Rows found = session_.Query("SELECT " + Join(counts, ", ") + " FROM silver");
    for (size_t i = 0; i < counts.size(); ++i) {
      proposal_.columns[i].missing = proposal_.rows - found.Integer(0, 3 * i);
      proposal_.columns[i].distinct = found.Integer(0, (3 * i) + 1);
      proposal_.columns[i].fractional = found.Integer(0, (3 * i) + 2) > 0;
    }
  }

  void AddKey(const std::string& table) {
    proposal_.key = FindKey(table, Studied(), proposal_.rows, session_);
    for (const Column& column : Studied()) {
      if (!HasName(proposal_.key.columns, column.name)) continue;
      proposal_.rules.push_back(
          {"missing_" + column.name, column.sql_name + " IS NULL", "quarantine", column.missing});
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
      if ((column.missing > 0 || vital) && !HasName(proposal_.key.columns, column.name)) {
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

  void AddChild(const std::string& table, const Column& list) {
    std::vector<std::string> names;
    for (const Column& column : proposal_.columns) names.push_back(column.name);
    const std::string item = Unused("item", names);
    Proposal::Child child{.name = table + "_" + TableNameFrom(list.name),
                          .explode = list.sql_name + " AS " + item};
    names = {"dq_passed", "dq_flags"};
    for (const std::string& key : proposal_.key.columns) {
      child.select.push_back(SqlName(names.emplace_back(key)));
    }
    const Type& element = list.type.fields.at(0).type;
    if (element.id != TypeId::kStruct) child.select.push_back(item);
    for (size_t i = 0; element.id == TypeId::kStruct && i < element.fields.size(); ++i) {
      const std::string& member = element.fields[i].name;
      const std::string name = ColumnNameFrom(member);
      names.push_back(Unused(HasName(names, name) ? item + "_" + name : name, names));
      child.select.push_back(
          fmt::format("{}.{} AS {}", item, SqlName(member), SqlName(names.back())));
    }
    proposal_.children.push_back(std::move(child));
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

Proposal Propose(const std::string& table, const Table& bronze,
                 const std::vector<std::string>& as_text, duck::Session& session) {
  Proposal proposal = Proposer(bronze, session).Run(table, as_text);
  std::vector<std::string> names;
  for (Proposal::Rule& rule : proposal.rules) {
    rule.name = names.emplace_back(Unused(TableNameFrom(rule.name), names));
  }
  return proposal;
}

}  // namespace cupel::cli
