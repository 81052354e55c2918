#include "sql/syntax.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sql/functions.h"

namespace cupel::syntax {
namespace {

using Kind = Node::Kind;

void ShiftLocations(Node& node, size_t by) {
  if (node.location) node.location = *node.location < by ? 0 : *node.location - by;
  for (Node& child : node.children) ShiftLocations(child, by);
}

// The nodes that `text` gives a SELECT, after `lead`. Empty unless all of them have `role`.
std::vector<Node> ParseClause(sql::Frontend& frontend, std::string_view lead,
                              const std::string& text, Role role) {
  Node query = ParseQuery(frontend, std::string(lead) + text);
  ShiftLocations(query, lead.size());
  std::erase_if(query.children, [&](const Node& child) {
    return child.kind == Kind::kNoTable || (role != Role::kItem && child.role == Role::kItem);
  });
  const auto fits = [&](const Node& child) { return child.role == role; };
  if (query.kind != Kind::kSelect || query.sampled || !std::ranges::all_of(query.children, fits)) {
    return {};
  }
  return std::move(query.children);
}

}  // namespace

std::string Node::function() const {
  return kind == Kind::kFunction || kind == Kind::kWindow ? Lower(name.back()) : std::string();
}

std::vector<const Node*> Node::Children(Role wanted) const {
  std::vector<const Node*> found;
  for (const Node& child : children) {
    if (child.role == wanted) found.push_back(&child);
  }
  return found;
}

Node ParseQuery(sql::Frontend& frontend, const std::string& text) {
  std::optional<Node> node = TryParseQuery(frontend, text);
  if (!node) {
    throw Error(ErrorKind::kSql, "expected a SELECT query",
                "a PIVOT must list its values here, as in ON year IN (2025, 2026)");
  }
  return *std::move(node);
}

std::vector<Node> ParseSelectList(sql::Frontend& frontend, const std::string& text) {
  return ParseClause(frontend, "SELECT ", text, Role::kItem);
}

Node ParseExpression(sql::Frontend& frontend, const std::string& text) {
  std::vector<Node> items = ParseClause(frontend, "SELECT ", text, Role::kItem);
  if (items.size() != 1) {
    throw Error(ErrorKind::kSql, fmt::format("expected one expression, but found: {}", text));
  }
  return std::move(items[0]);
}

std::optional<Node> ParseOrderTerm(sql::Frontend& frontend, const std::string& text) {
  std::vector<Node> clauses = ParseClause(frontend, "SELECT 1 ORDER BY ", text, Role::kModifier);
  if (clauses.size() != 1 || clauses[0].children.size() != 1 ||
      clauses[0].children[0].kind != Kind::kOrderTerm) {
    return std::nullopt;
  }
  return std::move(clauses[0].children[0]);
}

void Walk(const Node& node, const std::function<bool(const Node&)>& visit) {
  if (!visit(node)) return;
  for (const Node& child : node.children) Walk(child, visit);
}

const Node* Find(const Node& node, const std::function<bool(const Node&)>& test) {
  const Node* found = nullptr;
  Walk(node, [&](const Node& each) {
    if (found == nullptr && test(each)) found = &each;
    return found == nullptr;
  });
  return found;
}

const Node* FindOutsideSubqueries(const Node& node, const std::function<bool(const Node&)>& test) {
  const Node* found = nullptr;
  Walk(node, [&](const Node& each) {
    if (found != nullptr || each.role == Role::kQuery) return false;
    if (test(each)) found = &each;
    return true;
  });
  return found;
}

std::vector<std::string> NamesMentioned(const Node& node) {
  std::vector<std::string> names;
  Walk(node, [&](const Node& each) {
    // In x.lower(), x is a column.
    const bool call = each.kind == Kind::kFunction;
    if (each.kind != Kind::kColumn && !call) return true;
    for (size_t i = 0; i < each.name.size() - (call ? 1 : 0); ++i) {
      if (!HasName(names, each.name[i])) names.push_back(each.name[i]);
    }
    return true;
  });
  return names;
}

std::string VolatileCall(const Node& node) {
  const Node* found = Find(node, [](const Node& each) {
    if (each.kind == Kind::kColumn) {
      return each.name.size() == 1 && sql::Has(Lower(each.name[0]), sql::Trait::kClockWord);
    }
    // In x.age(), x is the first argument.
    return each.kind == Kind::kFunction &&
           sql::IsVolatile(each.function(),
                           each.Children(Role::kArgument).size() + (each.name.size() > 1 ? 1 : 0));
  });
  return found == nullptr ? std::string() : Lower(found->name.back());
}

}  // namespace cupel::syntax
