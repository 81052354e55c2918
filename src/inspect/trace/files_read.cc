#include "inspect/trace/files_read.h"

#include <algorithm>

#include "base/error.h"
#include "query/read/filter.h"
#include "sql/compose.h"
#include "sql/dataflow.h"
#include "transform/keys/key_range_filter.h"

namespace cupel {
namespace {

using bound::ColumnId;
using bound::Expr;
using bound::Plan;
using bound::Rel;
using bound::RelId;
using bound::TableColumn;
using How = bound::Join::Kind;

// Rows of `to` count only where they have a value that `from` has.
struct Link {
  TableColumn from;
  TableColumn to;
};

const bound::Join* PlainJoin(const Rel& rel) {
  const auto* join = rel.As<bound::Join>();
  if (join == nullptr || join->correlated || join->pairing != bound::Join::Pairing::kEveryMatch) {
    return nullptr;
  }
  const bool plain = join->kind == How::kInner || join->kind == How::kLeft ||
                     join->kind == How::kSemi || join->kind == How::kAnti;
  return plain ? join : nullptr;
}

// The stored column that a value of a relation is, if no other part of the query sees its table.
std::optional<TableColumn> StoredAs(const Plan& plan, RelId id, const Expr& value);

std::optional<TableColumn> StoredAs(const Plan& plan, RelId id, ColumnId column) {
  const Rel& rel = plan[id];
  const auto uses = [&](const Rel& other) { return std::ranges::count(other.inputs, id) > 0; };
  if (std::ranges::count_if(plan.rels, uses) > 1) return std::nullopt;
  if (const auto* read = rel.As<bound::Read>()) {
    const auto same = [&](const Rel& other) {
      return other.As<bound::Read>() != nullptr && other.As<bound::Read>()->table == read->table;
    };
    if (column.rel != id || std::ranges::count_if(plan.rels, same) > 1) return std::nullopt;
    return TableColumn{read->table, read->columns.at(column.index).name};
  }
  if (const auto* project = rel.As<bound::Project>(); project != nullptr && column.rel == id) {
    return StoredAs(plan, rel.inputs[0], project->items.at(column.index));
  }
  if (rel.As<bound::Reuse>() != nullptr && column.rel == id) {
    return StoredAs(plan, rel.inputs[0], plan[rel.inputs[0]].columns.at(column.index));
  }
  if (rel.As<bound::Filter>() == nullptr && PlainJoin(rel) == nullptr) return std::nullopt;
  for (const RelId input : rel.inputs) {
    if (std::ranges::count(plan[input].columns, column) > 0) return StoredAs(plan, input, column);
  }
  return std::nullopt;
}

std::optional<TableColumn> StoredAs(const Plan& plan, RelId id, const Expr& value) {
  const Expr& bare = WithoutIdleCasts(value);
  if (bare.kind != Expr::Kind::kColumn || !value.type.collation.empty()) return std::nullopt;
  return StoredAs(plan, id, bare.column);
}

std::vector<Link> LinksOf(const Plan& plan) {
  std::vector<Link> links;
  for (const Rel& rel : plan.rels) {
    const bound::Join* join = PlainJoin(rel);
    if (join == nullptr) continue;
    for (const Expr& comparison : join->comparisons) {
      if (comparison.kind != Expr::Kind::kOperator || comparison.op != bound::Op::kEqual) continue;
      const auto left = StoredAs(plan, rel.inputs[0], comparison.args.at(0));
      const auto right = StoredAs(plan, rel.inputs[1], comparison.args.at(1));
      if (!left || !right) continue;
      links.push_back({*left, *right});
      if (join->kind == How::kInner || join->kind == How::kSemi) links.push_back({*right, *left});
    }
  }
  return links;
}

// The columns whose bounds mean in a query what they mean in a file.
Schema Bounded(const TableInput& input) {
  Schema schema = input.table->schema();
  std::erase_if(schema.fields, [&](const Field& field) {
    return input.types.contains(field.name) && field.type.id != TypeId::kInt &&
           field.type.id != TypeId::kLong;
  });
  return schema;
}

class Pruner {
 public:
  Pruner(const Inputs& inputs, Engines& engines) : inputs_(inputs), engines_(engines) {}

  Relations Prune(const std::string& query) {
    try {
      const Plan plan = bound::Bind(engines_.planner().session(), query);
      const std::map<TableName, bound::RowTest> tests = RowsThatMatter(plan);
      for (const auto& [name, input] : inputs_) {
        if (!tests.contains(name)) continue;
        filters_[name] =
            sql::PredicateOf(engines_.planner().session(), plan, tests.at(name), Bounded(input));
      }
      std::vector<Link> links = LinksOf(plan);
      while (std::erase_if(links, [&](const Link& link) { return Follow(link); }) > 0) {
      }
    } catch (const Error& error) {
      // The query itself reports what is wrong with it.
      if (error.kind() != ErrorKind::kSql && error.kind() != ErrorKind::kData) throw;
    }
    Relations relations;
    for (const auto& [name, input] : inputs_) {
      relations[name] = RelationOf(engines_.engine(), input, RowsInForce(input, filters_[name]));
    }
    return relations;
  }

 private:
  // False while the table that it starts from is whole, and so would rule out next to nothing.
  bool Follow(const Link& link) {
    const TableInput& source = inputs_.at(link.from.table);
    const Schema from_schema = Bounded(source);
    const Schema to_schema = Bounded(inputs_.at(link.to.table));
    const Field* from = from_schema.Find(link.from.column);
    const Field* to = to_schema.Find(link.to.column);
    if (from == nullptr || to == nullptr || !SameType(from->type, to->type)) return true;
    const Scan scan = RowsInForce(source, filters_[link.from.table]);
    if (scan.tasks.size() == RowsInForce(source).tasks.size()) return false;
    Engine& engine = engines_.engine();
    const std::string values = Select({As(QuoteName(from->name), to->name)},
                                      RelationOf(engine, *source.table, scan) + " AS linked");
    Predicate& filter = filters_[link.to.table];
    filter = {.op = Predicate::Op::kAnd,
              .children = {filter, KeyRangeFilter(engine, values, {{*to}})}};
    return true;
  }

  const Inputs& inputs_;
  Engines& engines_;
  std::map<TableName, Predicate> filters_;
};

}  // namespace

Relations RelationsFor(const std::string& query, const Inputs& inputs, Engines& engines) {
  return Pruner(inputs, engines).Prune(query);
}

}  // namespace cupel
