#include "sql/references.h"

#include "base/text.h"
#include "sql/functions.h"

namespace cupel::sql {
namespace {

using syntax::Node;

// The strings of a constant, or of a list of constants. None for any other expression.
std::vector<std::string> ConstantTexts(const Node& argument) {
  if (argument.text) return {*argument.text};
  std::vector<std::string> texts;
  if (argument.function() != "list_value") return texts;
  for (const Node* item : argument.Children(syntax::Role::kArgument)) {
    if (!item->text) return {};
    texts.push_back(*item->text);
  }
  return texts;
}

void AddCall(Frontend& frontend, const Node& call, References& references) {
  const std::string function = call.function();
  if (Has(function, Trait::kGenerates)) return;
  const std::vector<const Node*> arguments = call.Children(syntax::Role::kArgument);
  const std::vector<std::string> texts =
      arguments.empty() ? std::vector<std::string>() : ConstantTexts(*arguments[0]);
  const bool reads_sql = function == "query" || function == "query_table";
  if (texts.empty() || !(reads_sql || Has(function, Trait::kReadsFiles))) {
    references.untracked = function + "()";
    return;
  }
  for (const std::string& text : texts) {
    if (!reads_sql) {
      references.files.insert(text);
      continue;
    }
    AddReferences(frontend,
                  syntax::ParseQuery(frontend, (function == "query" ? "" : "FROM ") + text),
                  references);
  }
}

}  // namespace

void AddReferences(Frontend& frontend, const Node& tree, References& references) {
  std::set<std::string> with_names;
  syntax::Walk(tree, [&](const Node& node) {
    if (node.kind == Node::Kind::kWith) with_names.insert(Lower(node.name.at(0)));
    return true;
  });
  syntax::Walk(tree, [&](const Node& node) {
    if (node.kind == Node::Kind::kTableFunction) AddCall(frontend, node.children.at(0), references);
    if (node.kind != Node::Kind::kTable) return true;
    const std::string name = Lower(node.name.back());
    const std::string schema = node.name.size() > 1 ? Lower(node.name.end()[-2]) : "";
    if ((schema.empty() || schema == "recurring") && with_names.contains(name)) return true;
    references.other_versions |= node.travels || node.name.size() > 2;
    if (!schema.empty()) {
      references.tables.push_back({schema, name});
    } else if (name.find_first_of("./") != std::string::npos) {
      references.files.insert(node.name[0]);
    } else {
      references.untracked = name;
    }
    return true;
  });
}

}  // namespace cupel::sql
