#include "sql/expression.h"

#include <algorithm>

#include "base/text.h"
#include "sql/functions.h"

namespace cupel::bound {

bool EqualMeansSame(const Type& type) {
  if (type.nested()) return type.id != "UNION" && std::ranges::all_of(type.members, EqualMeansSame);
  if (type.text()) return type.collation.empty();
  return type.integer() || type.timestamp() ||
         HasName({"BOOLEAN", "DECIMAL", "DATE", "TIME", "BLOB"}, type.id);
}

void Walk(const Expr& expression, const std::function<void(const Expr&)>& visit) {
  visit(expression);
  for (const Expr& argument : expression.args) Walk(argument, visit);
  if (!expression.options) return;
  const CallOptions& options = *expression.options;
  for (const Expr& term : options.partition_by) Walk(term, visit);
  for (const auto* order : {&options.argument_order, &options.order_by}) {
    for (const Ordering& term : *order) Walk(term.value, visit);
  }
  for (const auto* part : {&options.filter, &options.start.offset, &options.end.offset,
                           &options.offset, &options.fallback, &options.lambda}) {
    if (*part) Walk(**part, visit);
  }
}

std::vector<ColumnId> ColumnsRead(const Expr& expression) {
  std::vector<ColumnId> columns;
  Walk(expression, [&](const Expr& part) {
    if (part.kind == Expr::Kind::kColumn) columns.push_back(part.column);
  });
  return columns;
}

const Expr& WithoutIdleCasts(const Expr& expression) {
  const bool idle =
      expression.kind == Expr::Kind::kCast && expression.args[0].type == expression.type;
  return idle ? WithoutIdleCasts(expression.args[0]) : expression;
}

std::optional<std::string> ConstantText(const Expr& expression) {
  const Expr& bare = WithoutIdleCasts(expression);
  const auto* text = std::get_if<std::string>(&bare.literal.value);
  if (bare.kind != Expr::Kind::kConstant || bare.type.id != "VARCHAR" || text == nullptr) {
    return std::nullopt;
  }
  return *text;
}

std::string VolatileCall(const Expr& expression) {
  std::string found;
  Walk(expression, [&](const Expr& part) {
    if (found.empty() && part.options && sql::IsVolatile(part.name, part.args.size())) {
      found = part.name;
    }
  });
  return found;
}

}  // namespace cupel::bound
