#include "server/pages/rule_scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/session.h"
#include "server/pages/backend.h"
#include "sql/edits.h"
#include "table/row_view.h"
#include "table/table_sql.h"

namespace cupel::server::pages {
namespace {

using syntax::Node;

// An expression on the stored row and the table's lookups.
struct Term {
  std::string sql;
  size_t lookups = 0;  // How many of them, from the first, it needs.
};
using Names = std::map<std::string, Term>;  // In lower case, bare and as alias.name.

// DuckDB's TRY is safe in a filter only as the body of a lambda: see AddProbe in row_expression.cc.
std::string OrNull(const std::string& sql) {
  return fmt::format(R"((list_transform([true], lambda "cupel:once": TRY({}))[1]))", sql);
}

// Each name stands for an expression, into which the names that it uses have been put.
class Scope {
 public:
  Scope(Lakehouse& lakehouse, const DerivedTable& table, const Schema& quarantine)
      : session_(lakehouse.duckdb()), alias_(table.from.value_or(table.name).name) {
    AddColumns(alias_, quarantine);
    for (const auto& [column, type] : table.optional_columns) {
      AddInput(alias_, column, {fmt::format("CAST(NULL AS {})", type)});
    }
    for (const Lookup& lookup : table.lookups) {
      if (const TablePtr looked = lakehouse.warehouse().Find(lookup.table))
        AddLookup(lookup, *looked);
    }
    if (table.select) AddSelected(sql::Trimmed(table.select->text));
    for (const Rule& rule : table.rules) AddFix(rule);
  }

  std::string Filter(const std::string& rows, const std::string& condition) {
    const Term test = Expand(condition, Guard::kEachName);
    std::string sql = fmt::format("SELECT {0}.* FROM {1} AS {0}", QuoteName(alias_), rows);
    for (size_t i = 0; i < test.lookups; ++i) sql += joins_[i];
    return sql + " WHERE " + test.sql;
  }

 private:
  // A value that cannot be computed is why many rows are in quarantine, and reads as NULL.
  enum class Guard { kNone, kEachName };

  void AddInput(const std::string& alias, const std::string& column, const Term& value) {
    names_.try_emplace(Lower(column), value);
    names_.try_emplace(Lower(alias + "." + column), value);
  }

  void AddColumns(const std::string& alias, const Schema& schema) {
    for (const Field& field : schema.fields) {
      AddInput(alias, field.name, {QuoteName(alias) + "." + QuoteName(field.name), joins_.size()});
    }
  }

  void AddLookup(const Lookup& lookup, const Table& looked) {
    std::vector<std::string> matches;
    matches.reserve(lookup.on.size());
    for (const auto& [key, column] : lookup.on) {
      matches.push_back(fmt::format("{} = {}.{}", OrNull(Expand(key.text).sql),
                                    QuoteName(lookup.alias), QuoteName(column)));
    }
    joins_.push_back(fmt::format(" LEFT JOIN {} AS {} ON {}",
                                 TableSql(InForce(lookup.table, looked)), QuoteName(lookup.alias),
                                 Join(matches, " AND ")));
    AddColumns(lookup.alias, looked.schema());
  }

  static TableName InForce(TableName name, const Table& table) {
    if (name == table.name() && name.layer() == Layer::kBronze) name.name += kCurrentRows;
    return name;
  }

  // Within the list an input's column hides an earlier item, and after it the item hides the
  // column.
  void AddSelected(const std::string& list) {
    Names selected;
    const auto add = [&](const std::string& name, const Term& value) {
      selected[Lower(name)] = value;
      names_.try_emplace(Lower(name), value);
    };
    const sql::TextEdits text(list);
    const std::vector<sql::Span> spans = text.SplitList({0, text.tokens().size() - 1});
    const std::vector<Node> items = syntax::ParseSelectList(session_, list);
    for (size_t i = 0; i < items.size(); ++i) {
      const Node& item = items[i];
      if (!item.alias.empty())
        add(item.alias, Expand(text.Written(text.WithoutAlias(spans.at(i)))));
      if (item.kind != Node::Kind::kStar) continue;
      for (const Node* value : item.Children(syntax::Role::kReplacement))
        add(value->alias, Expand(syntax::Spelling(session_, *value)));
      for (const auto& [from, to] : item.renamed) add(to, Expand(QuoteName(from)));
    }
    selected.merge(names_);
    names_ = std::move(selected);
  }

  void AddFix(const Rule& rule) {
    Names fixed;
    for (const auto& [column, value] : rule.set) {
      fixed[Lower(column)] = Expand(fmt::format("CASE WHEN ({}\n) THEN ({}\n) ELSE {} END",
                                                rule.when.text, value.text, QuoteName(column)));
    }
    fixed.merge(names_);
    names_ = std::move(fixed);
  }

  Term Expand(const std::string& written, Guard guard = Guard::kNone) {
    const std::string text = sql::Trimmed(written);
    sql::TextEdits edits(text);
    size_t lookups = 0;
    syntax::Walk(syntax::ParseExpression(session_, text), [&](const Node& node) {
      if (node.kind == Node::Kind::kLambda || node.role == syntax::Role::kQuery) return false;
      if (node.kind != Node::Kind::kColumn) return true;
      const auto found = names_.find(Lower(Join(node.name, ".")));
      const std::optional<sql::Span> span = edits.NameOf(node);
      if (found == names_.end() || !span) return false;
      const std::string& sql = found->second.sql;
      edits.Replace(*span, guard == Guard::kEachName ? OrNull(sql) : "(" + sql + ")");
      lookups = std::max(lookups, found->second.lookups);
      return false;
    });
    return {edits.Text(), lookups};
  }

  duck::Session session_;
  std::string alias_;
  Names names_;
  std::vector<std::string> joins_;
};

}  // namespace

std::optional<std::string> InScopeOfRules(Lakehouse& lakehouse, const DerivedTable& table,
                                          const Schema& quarantine, const std::string& rows,
                                          const std::string& condition) {
  try {
    return Scope(lakehouse, table, quarantine).Filter(rows, condition);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSql) throw;
    return std::nullopt;
  }
}

}  // namespace cupel::server::pages
