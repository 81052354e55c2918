#include "sql/print_expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/quote.h"
#include "base/text.h"

namespace cupel::bound {
namespace {

// These three only guess at the SQL. What they get wrong does not bind, or binds to something else.

std::string Spell(const Type& type) {
  if (type.id == "DECIMAL") return fmt::format("DECIMAL({}, {})", type.width, type.scale);
  if (type.list()) return Spell(type.members.at(0)) + "[]";
  if (!type.nested() && type.id != "ENUM") return type.id;
  std::vector<std::string> members;
  if (type.id == "ENUM") std::ranges::transform(type.names, std::back_inserter(members), QuoteText);
  for (size_t i = 0; i < type.members.size(); ++i) {
    members.push_back((i < type.names.size() ? QuoteName(type.names[i]) + " " : "") +
                      Spell(type.members[i]));
  }
  return type.id + "(" + cupel::Join(members, ", ") + ")";
}

std::string Spell(const Literal& literal) {
  const Type& type = literal.type;
  return std::visit(Overloaded{[](const std::string& text) { return QuoteText(text); },
                               [](double value) { return fmt::format("({:.17e})", value); },
                               [&](__int128 value) {
                                 std::string digits = fmt::format(
                                     "{:0{}}", value < 0 ? -value : value, std::max(type.width, 1));
                                 if (type.id == "DECIMAL")
                                   digits.insert(digits.size() - type.scale, ".");
                                 return value < 0 ? "(-" + digits + ")" : digits;
                               },
                               [](const auto& /*other*/) { return std::string("NULL"); }},
                    literal.value);
}

std::string Spell(const Expr& expression) {
  std::vector<std::string> args;
  args.reserve(expression.args.size());
  for (const Expr& argument : expression.args) args.push_back(Spell(argument));
  const auto list = [&](size_t from) {
    return cupel::Join({args.begin() + static_cast<ptrdiff_t>(from), args.end()}, ", ");
  };
  static const std::map<Op, const char*> kBetween = {
      {Op::kEqual, " = "},   {Op::kNotEqual, " <> "},
      {Op::kLess, " < "},    {Op::kLessOrEqual, " <= "},
      {Op::kGreater, " > "}, {Op::kGreaterOrEqual, " >= "},
      {Op::kAnd, " AND "},   {Op::kDistinct, " IS DISTINCT FROM "},
      {Op::kOr, " OR "},     {Op::kNotDistinct, " IS NOT DISTINCT FROM "}};
  switch (expression.kind) {
    case Expr::Kind::kColumn:
      return NameOf(expression.column);
    case Expr::Kind::kConstant:
      return Spell(expression.literal);
    case Expr::Kind::kCast:
      return fmt::format("{}CAST({} AS {})", expression.try_cast ? "TRY_" : "", args[0],
                         Spell(expression.type));
    case Expr::Kind::kFunction:
      return QuoteName(expression.name) + "(" + list(0) + ")";
    case Expr::Kind::kCase: {
      std::string text = "CASE";
      for (size_t i = 0; i + 1 < args.size(); i += 2) {
        text += fmt::format(" WHEN {} THEN {}", args[i], args[i + 1]);
      }
      return text + " ELSE " + args.back() + " END";
    }
    case Expr::Kind::kOperator:
      break;
    default:
      return "NULL";
  }
  const Op op = expression.op;
  if (kBetween.contains(op)) return "(" + cupel::Join(args, kBetween.at(op)) + ")";
  if (op == Op::kIn || op == Op::kNotIn) {
    return fmt::format("({} {}IN ({}))", args[0], op == Op::kIn ? "" : "NOT ", list(1));
  }
  if (op == Op::kIsNull || op == Op::kIsNotNull) {
    return fmt::format("({} IS {}NULL)", args[0], op == Op::kIsNull ? "" : "NOT ");
  }
  return fmt::format("({}({}))",
                     op == Op::kNot   ? "NOT "
                     : op == Op::kTry ? "TRY"
                                      : "coalesce",
                     list(0));
}

// The terms of an AND or an OR, however they nest.
void Flatten(const Expr& expression, Op op, std::vector<const Expr*>& terms) {
  for (const Expr& argument : expression.args) {
    const Expr& bare = WithoutIdleCasts(argument);
    if ((op == Op::kAnd || op == Op::kOr) && bare.kind == Expr::Kind::kOperator && bare.op == op) {
      Flatten(bare, op, terms);
    } else {
      terms.push_back(&bare);
    }
  }
}

// `again` reads the i-th of `columns` as its own i-th column.
bool Same(const Expr& original, const Expr& again, const std::vector<ColumnId>& columns) {
  if (original.kind != again.kind || original.type != again.type || original.op != again.op ||
      original.name != again.name || original.try_cast != again.try_cast ||
      original.literal != again.literal) {
    return false;
  }
  if (original.kind == Expr::Kind::kColumn)
    return original.column == columns.at(again.column.index);
  if (original.options && original.options->settings != again.options->settings) return false;
  std::vector<const Expr*> ours;
  std::vector<const Expr*> theirs;
  Flatten(original, original.op, ours);
  Flatten(again, again.op, theirs);
  return std::ranges::equal(ours, theirs,
                            [&](const Expr* a, const Expr* b) { return Same(*a, *b, columns); });
}

}  // namespace

std::string NameOf(ColumnId column) { return fmt::format("c{}_{}", column.rel, column.index); }

std::optional<std::string> Print(sql::Frontend& frontend, const Plan& plan,
                                 const Expr& expression) {
  const Expr& bare = WithoutIdleCasts(expression);
  const std::string text = Spell(bare);
  if (bare.kind == Expr::Kind::kColumn) return text;
  const std::vector<ColumnId> read = ColumnsRead(bare);
  const std::set<ColumnId> distinct(read.begin(), read.end());
  const std::vector<ColumnId> columns(distinct.begin(), distinct.end());
  std::string stand_ins;
  for (const ColumnId column : columns) {
    stand_ins +=
        fmt::format("CAST(NULL AS {}) AS {}, ", Spell(plan.TypeOf(column)), NameOf(column));
  }
  try {
    const Plan again = Bind(frontend, fmt::format("SELECT {} FROM (SELECT {}0)", text, stand_ins));
    const auto* project = again[again.root].As<Project>();
    if (project != nullptr && Same(bare, WithoutIdleCasts(project->items.at(0)), columns)) {
      return text;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSql) throw;
  }
  return std::nullopt;
}

}  // namespace cupel::bound
