#include "sql/print_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/quote.h"
#include "base/text.h"
#include "sql/print_expression.h"

namespace cupel::bound {
namespace {

// Each relation becomes a WITH query, which has those of its columns that can be printed.
class RowsPrinter {
 public:
  RowsPrinter(sql::Frontend& frontend, const Plan& plan, const RowsRequest& request)
      : frontend_(frontend), plan_(plan), request_(request) {}

  std::optional<PrintedRows> Finish() {
    if (!Has(request_.rel)) return std::nullopt;
    std::vector<std::string> items;
    for (const auto& [name, expression] : request_.items) {
      const std::optional<std::string> sql = Sql(expression);
      if (!sql) return std::nullopt;
      items.push_back(*sql + " AS " + QuoteName(name));
    }
    return PrintedRows{fmt::format("WITH {}\n{}", cupel::Join(steps_, ",\n"),
                                   Select(request_.rel, items, Name(request_.rel))),
                       exact_};
  }

 private:
  using Step = std::optional<std::string>;

  static std::string Name(RelId id) { return fmt::format("r{}", id); }
  bool OnPath(RelId id) const { return request_.path.contains(id); }

  // Whether a relation could be printed. Off the path, that means with exactly its rows.
  bool Has(RelId id) {
    if (const auto known = printed_.find(id); known != printed_.end()) return known->second;
    const Step step = std::visit([&](const auto& op) { return PrintStep(id, op); }, plan_[id].op);
    if (step) steps_.push_back(fmt::format("{} AS ({})", Name(id), *step));
    return printed_[id] = step.has_value();
  }

  std::optional<std::string> Sql(const Expr& expression) {
    const auto there = [&](ColumnId column) { return columns_.contains(column); };
    if (!std::ranges::all_of(ColumnsRead(expression), there)) return std::nullopt;
    return Print(frontend_, plan_, expression);
  }

  std::string Select(RelId id, std::vector<std::string> items, const std::string& from) const {
    if (OnPath(id) && !request_.source_row.empty()) items.push_back(QuoteName(request_.source_row));
    return fmt::format("SELECT {} FROM {}", items.empty() ? "0" : cupel::Join(items, ", "), from);
  }

  std::string Make(ColumnId column, const std::string& sql) {
    columns_.insert(column);
    return sql + " AS " + NameOf(column);
  }

  // On the path, leaving a step out only adds rows.
  Step Skip(RelId id, RelId input) {
    if (!OnPath(id)) return std::nullopt;
    exact_ = false;
    return "FROM " + Name(input);
  }

  Step PrintStep(RelId /*id*/, const auto& /*other*/) { return std::nullopt; }

  Step PrintStep(RelId id, const Read& read) {
    std::vector<std::string> items;
    for (int i = 0; i < std::ssize(read.columns); ++i) {
      const Read::Column& column = read.columns[i];
      items.push_back(Make({id, i}, column.place < 0 ? "0" : QuoteName(column.name)));
    }
    const bool carries = OnPath(id) && !request_.source_row.empty();
    return Select(
        id, items,
        fmt::format("(SELECT *{} FROM {}.{} AS \"cupel:table\")",
                    carries ? ", \"cupel:table\" AS " + QuoteName(request_.source_row) : "",
                    QuoteName(read.table.schema), QuoteName(read.table.name)));
  }

  Step PrintStep(RelId id, const Values& values) {
    std::vector<std::string> rows;
    for (const std::vector<Expr>& row : values.rows) {
      std::vector<std::string> cells;
      for (const Expr& cell : row) {
        const std::optional<std::string> sql = Sql(cell);
        if (!sql) return std::nullopt;
        cells.push_back(*sql);
      }
      rows.push_back("(" + cupel::Join(cells, ", ") + ")");
    }
    std::vector<std::string> items;
    for (const ColumnId column : plan_[id].columns) {
      items.push_back(Make(column, fmt::format("col{}", column.index)));
    }
    return Select(id, items, "(VALUES " + cupel::Join(rows, ", ") + ")");
  }

  Step PrintStep(RelId id, const Project& project) {
    const RelId input = plan_[id].inputs[0];
    if (!Has(input)) return std::nullopt;
    std::vector<std::string> items;
    for (int i = 0; i < std::ssize(project.items); ++i) {
      if (const auto sql = Sql(project.items[i])) items.push_back(Make({id, i}, *sql));
    }
    return Select(id, items, Name(input));
  }

  Step PrintStep(RelId id, const Filter& filter) {
    const RelId input = plan_[id].inputs[0];
    if (!Has(input)) return std::nullopt;
    std::string sql = "FROM " + Name(input) + " WHERE true";
    for (const Expr& condition : filter.conditions) {
      const std::optional<std::string> test = Sql(condition);
      if (!test && !Skip(id, input)) return std::nullopt;
      if (test) sql += " AND " + *test;
    }
    return sql;
  }

  Step PrintStep(RelId id, const Sort& /*sort*/) {
    const RelId input = plan_[id].inputs[0];
    return Has(input) ? Step("FROM " + Name(input)) : std::nullopt;
  }

  Step PrintStep(RelId id, const Window& window) {
    return window.tags_rows ? PrintStep(id, Sort()) : std::nullopt;
  }

  Step PrintStep(RelId id, const Unnest& unnest) {
    const RelId input = plan_[id].inputs[0];
    if (!Has(input)) return std::nullopt;
    std::vector<std::string> lists;
    for (const Expr& list : unnest.lists) {
      const std::optional<std::string> sql = Sql(list);
      if (!sql) return Skip(id, input);
      lists.push_back("unnest(" + *sql + ")");
    }
    for (int i = 0; i < std::ssize(lists); ++i) lists[i] = Make({id, i}, lists[i]);
    return fmt::format("SELECT *, {} FROM {}", cupel::Join(lists, ", "), Name(input));
  }

  // The columns of each input, by place.
  Step Unite(RelId id) {
    const Rel& rel = plan_[id];
    // A part that is off the path would have no source row.
    if (!std::ranges::all_of(
            rel.inputs, [&](RelId input) { return Has(input) && OnPath(input) == OnPath(id); })) {
      return std::nullopt;
    }
    std::vector<std::vector<std::string>> items(rel.inputs.size());
    for (const ColumnId column : rel.columns) {
      const auto source = [&](RelId input) { return plan_[input].columns.at(column.index); };
      if (!std::ranges::all_of(rel.inputs,
                               [&](RelId input) { return columns_.contains(source(input)); })) {
        continue;
      }
      for (size_t i = 0; i < items.size(); ++i) {
        items[i].push_back(Make(column, NameOf(source(rel.inputs[i]))));
      }
    }
    std::vector<std::string> parts;
    parts.reserve(items.size());
    for (size_t i = 0; i < items.size(); ++i) {
      parts.push_back(Select(id, items[i], Name(rel.inputs[i])));
    }
    return cupel::Join(parts, " UNION ALL ");
  }

  Step PrintStep(RelId id, const Reuse& /*reuse*/) { return Unite(id); }

  Step PrintStep(RelId id, const SetOperation& operation) {
    return operation.all && operation.kind == SetOperation::Kind::kUnion ? Unite(id) : std::nullopt;
  }

  Step PrintJoin(RelId id, const Join& join, RelId left, RelId right) {
    using Kind = Join::Kind;
    if (join.correlated || join.pairing != Join::Pairing::kEveryMatch || !Has(left) ||
        !Has(right)) {
      return std::nullopt;
    }
    std::vector<std::string> tests = {"true"};
    for (const Expr* expression : ExpressionsOf(plan_[id])) {
      const std::optional<std::string> sql = Sql(*expression);
      if (!sql) return std::nullopt;
      tests.push_back(*sql);
    }
    const std::string on = cupel::Join(tests, " AND ");
    if (join.kind == Kind::kMark) {
      if (join.condition || join.comparisons.size() != 1 || join.comparisons[0].op != Op::kEqual) {
        return std::nullopt;
      }
      const auto ours = Sql(join.comparisons[0].args[0]);
      const auto theirs = Sql(join.comparisons[0].args[1]);
      if (!ours || !theirs) return std::nullopt;
      const std::string in = fmt::format("{} IN (SELECT {} FROM {})", *ours, *theirs, Name(right));
      return fmt::format("SELECT *, {} FROM {}", Make({id, 0}, in), Name(left));
    }
    static const std::map<Kind, const char*> kWords = {
        {Kind::kInner, "INNER"}, {Kind::kLeft, "LEFT"}, {Kind::kRight, "RIGHT"},
        {Kind::kFull, "FULL"},   {Kind::kSemi, "SEMI"}, {Kind::kAnti, "ANTI"},
        {Kind::kSingle, "LEFT"}};
    return fmt::format("FROM {} {} JOIN {} ON {}", Name(left), kWords.at(join.kind), Name(right),
                       on);
  }

  Step PrintStep(RelId id, const Join& join) {
    const RelId left = plan_[id].inputs[0];
    const RelId right = plan_[id].inputs[1];
    if (Step step = PrintJoin(id, join, left, right)) return step;
    const RelId kept = OnPath(left) ? left : right;
    if (!OnPath(id) || !Has(kept)) return std::nullopt;
    for (const ColumnId column : plan_[kept == left ? right : left].columns) columns_.erase(column);
    return Skip(id, kept);
  }

  sql::Frontend& frontend_;
  const Plan& plan_;
  const RowsRequest& request_;
  std::map<RelId, bool> printed_;
  std::set<ColumnId> columns_;  // Those that the steps have.
  std::vector<std::string> steps_;
  bool exact_ = true;
};

}  // namespace

std::optional<PrintedRows> PrintRows(sql::Frontend& frontend, const Plan& plan,
                                     const RowsRequest& request) {
  return RowsPrinter(frontend, plan, request).Finish();
}

}  // namespace cupel::bound
