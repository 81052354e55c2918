#include "sql/early_grouping.h"

#include <algorithm>

#include "base/text.h"
#include "sql/group_split.h"

namespace cupel::bound {
namespace {

using Need = EarlyGrouping::Need;

Need NeedOfPart(const std::string& part) {
  if (SameName(part, "hour")) return Need::kHour;
  return HasName({"year", "quarter", "month", "week", "day", "isodow", "dayofweek", "dayofmonth",
                  "dayofyear", "isoyear", "yearweek", "dayname", "monthname"},
                 part)
             ? Need::kDay
             : Need::kValue;
}

Need NeedOfFormat(std::string_view format) {
  constexpr std::string_view kOfDays = "aAbBdGjmuUVwWyY%";
  constexpr std::string_view kOfHours = "HIp";
  Need need = Need::kDay;
  for (size_t at = format.find('%'); at != format.npos; at = format.find('%', at + 1)) {
    at += format.substr(at).starts_with("%-") ? 2 : 1;
    if (at >= format.size()) return Need::kValue;
    if (kOfHours.find(format[at]) != kOfHours.npos) {
      need = Need::kHour;
    } else if (kOfDays.find(format[at]) == kOfDays.npos) {
      return Need::kValue;
    }
  }
  return need;
}

// How much an expression shows of its argument at `place`, which is a TIMESTAMP.
Need NeedOfTimestamp(const Expr& parent, size_t place) {
  if (parent.kind == Expr::Kind::kCast) return parent.type.id == "DATE" ? Need::kDay : Need::kValue;
  if (parent.kind != Expr::Kind::kFunction) return Need::kValue;
  if (parent.args.size() == 1) return NeedOfPart(parent.name);
  const std::optional<std::string> other =
      parent.args.size() == 2 ? ConstantText(parent.args[1 - place]) : std::nullopt;
  if (other && parent.Calls("strftime")) return NeedOfFormat(*other);
  const bool by_part = parent.Calls("date_trunc") || parent.Calls("date_part");
  return other && by_part ? NeedOfPart(*other) : Need::kValue;
}

void NoteNeeds(const Expr& expression, Need shown, EarlyGrouping& early) {
  if (expression.kind == Expr::Kind::kColumn) {
    const auto column =
        std::ranges::find(early.columns, expression.column, &EarlyGrouping::Column::id);
    if (column != early.columns.end()) column->need = std::max(column->need, shown);
    return;
  }
  for (size_t i = 0; i < expression.args.size(); ++i) {
    const bool timestamp = expression.args[i].type.id == "TIMESTAMP";
    NoteNeeds(expression.args[i], timestamp ? NeedOfTimestamp(expression, i) : Need::kValue, early);
  }
}

// Whether a join treats each row of its input at `side` on its own, and makes up none of them.
bool Keeps(const Join& join, size_t side) {
  using Kind = Join::Kind;
  if (join.correlated || join.pairing != Join::Pairing::kEveryMatch) return false;
  if (join.kind == Kind::kInner || join.kind == Kind::kRight) {
    return join.kind == Kind::kInner || side == 1;
  }
  return side == 0 && join.kind != Kind::kFull && join.kind != Kind::kSingle;
}

// The relations from the table's only Read up to `id`; empty unless all are filters and such joins.
std::vector<RelId> PathTo(const Plan& plan, RelId id, RelId read) {
  if (id == read) return {id};
  const Rel& rel = plan[id];
  for (size_t side = 0; side < rel.inputs.size(); ++side) {
    const auto* join = rel.As<Join>();
    if (rel.As<Filter>() == nullptr && (join == nullptr || !Keeps(*join, side))) continue;
    std::vector<RelId> path = PathTo(plan, rel.inputs[side], read);
    if (path.empty()) continue;
    path.push_back(id);
    return path;
  }
  return {};
}

std::optional<RelId> OnlyRead(const Plan& plan, const TableName& table) {
  const auto reads = [&](const Rel& rel) {
    return rel.As<Read>() && rel.As<Read>()->table == table;
  };
  if (std::ranges::count_if(plan.rels, reads) != 1) return std::nullopt;
  return static_cast<RelId>(std::ranges::find_if(plan.rels, reads) - plan.rels.begin());
}

bool MakesText(const Expr& key) { return key.type.id == "VARCHAR" && key.Calls("strftime"); }

}  // namespace

std::optional<EarlyGrouping> GroupEarly(const Plan& rows, const std::vector<Expr>& keys,
                                        const TableName& table) {
  const std::optional<RelId> read = OnlyRead(rows, table);
  const auto* list = rows[rows.root].As<Project>();
  if (!read || list == nullptr) return std::nullopt;
  EarlyGrouping early{.rest = rows, .top = rows[rows.root].inputs.at(0)};
  const std::vector<RelId> path = PathTo(rows, early.top, *read);
  const auto joins = [&](RelId id) { return rows[id].As<Join>() != nullptr; };
  if (path.empty() ||
      (std::ranges::none_of(path, joins) && std::ranges::none_of(keys, MakesText))) {
    return std::nullopt;
  }
  early.path = {path.begin(), path.end()};
  int index = 0;
  for (const Read::Column& column : rows[*read].As<Read>()->columns) {
    if (column.place >= 0) early.columns.push_back({{*read, index}, column.name});
    ++index;
  }
  const auto is_own = [&](const Expr& expression) {
    return std::ranges::all_of(ColumnsRead(expression),
                               [&](ColumnId column) { return column.rel == *read; });
  };
  for (const RelId id : path) {
    if (auto* filter = std::get_if<Filter>(&early.rest.rels.at(id).op)) {
      std::ranges::copy_if(filter->conditions, std::back_inserter(early.filters), is_own);
      std::erase_if(filter->conditions, is_own);
    }
    for (const Expr* test : ExpressionsOf(early.rest[id])) NoteNeeds(*test, Need::kValue, early);
  }
  for (const Expr& key : keys) NoteNeeds(key, Need::kValue, early);
  for (const Expr& item : list->items) {
    if (!item.alias.starts_with(sql::kGroupValue)) continue;
    if (!is_own(item)) return std::nullopt;
    early.values.push_back(item);
  }
  const auto blurs = [&](const EarlyGrouping::Column& column) {
    return column.need != Need::kNothing && !EqualMeansSame(rows.TypeOf(column.id));
  };
  return std::ranges::any_of(early.columns, blurs) ? std::nullopt : std::optional(std::move(early));
}

}  // namespace cupel::bound
