#include "transform/keys/key_sources.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"

namespace cupel {
namespace {

using bound::ColumnId;
using bound::Expr;
using bound::Rel;
using bound::RelId;
using Sources = std::optional<std::vector<KeySource>>;  // With none in it, the value is NULL.

constexpr size_t kMostColumns = 3;

bool IsMoment(const bound::Type& type) {
  return type.id == "DATE" || type.id == "TIMESTAMP" || type.zoned();
}

// How much of a value a cast keeps; empty if casting back does not find it.
std::optional<Grain> GrainOfCast(const bound::Type& from, const bound::Type& to) {
  if (from == to || (from.integer() && (to.integer() || to.id == "VARCHAR"))) return Grain::kExact;
  if (!IsMoment(from) || !IsMoment(to)) return std::nullopt;
  return to.id == "DATE" ? Grain::kDay : Grain::kExact;
}

// Whether a filter on a column of one input may as well come before the operator.
bool FilterPasses(const Rel& rel, size_t input) {
  using Kind = bound::Join::Kind;
  if (const auto* join = rel.As<bound::Join>()) {
    if (join->pairing != bound::Join::Pairing::kEveryMatch) return false;
    if (input == 0) return join->kind != Kind::kRight && join->kind != Kind::kFull;
    return (join->kind == Kind::kInner || join->kind == Kind::kRight) && !join->correlated;
  }
  if (const auto* window = rel.As<bound::Window>()) return window->tags_rows;
  return rel.As<bound::Filter>() != nullptr || rel.As<bound::Sort>() != nullptr ||
         rel.As<bound::Unnest>() != nullptr;
}

class Tracer {
 public:
  Tracer(const bound::Plan& plan, const TableName& table) : plan_(plan), table_(table) {
    for (const Rel& rel : plan.rels) {
      for (const RelId input : rel.inputs) ++uses_[input];
      const auto* read = rel.As<bound::Read>();
      if (read != nullptr && read->table == table) ++reads_;
    }
  }

  // Of a column that the relation `id` gives.
  Sources Of(RelId id, ColumnId column) {
    const Rel& rel = plan_[id];
    if (reads_ != 1 || uses_[id] > 1) return std::nullopt;
    if (column.rel == id) return Made(rel, column);
    for (size_t i = 0; i < rel.inputs.size(); ++i) {
      if (std::ranges::count(plan_[rel.inputs[i]].columns, column) > 0 && FilterPasses(rel, i)) {
        return Of(rel.inputs[i], column);
      }
    }
    return std::nullopt;
  }

 private:
  Sources Made(const Rel& rel, ColumnId column) {
    const auto index = static_cast<size_t>(column.index);
    if (const auto* read = rel.As<bound::Read>()) {
      if (read->table != table_ || read->columns.at(index).place < 0) return std::nullopt;
      return std::vector<KeySource>{{read->columns[index].name}};
    }
    if (rel.inputs.empty()) return std::nullopt;
    const RelId below = rel.inputs[0];
    if (const auto* project = rel.As<bound::Project>()) return Of(below, project->items.at(index));
    if (rel.As<bound::Reuse>() != nullptr) return Of(below, plan_[below].columns.at(index));
    const auto* aggregate = rel.As<bound::Aggregate>();
    if (aggregate == nullptr || !aggregate->sets.empty() || index >= aggregate->groups.size()) {
      return std::nullopt;
    }
    return Of(below, aggregate->groups[index]);
  }

  Sources Of(RelId below, const Expr& value) {
    if (!value.type.collation.empty()) return std::nullopt;
    if (value.kind == Expr::Kind::kColumn) return Of(below, value.column);
    if (value.kind == Expr::Kind::kConstant && value.literal.null())
      return std::vector<KeySource>();
    if (value.kind == Expr::Kind::kCast && !value.try_cast) {
      Sources sources = Of(below, value.args.at(0));
      if (!sources || sources->empty()) return sources;
      const std::optional<Grain> grain = GrainOfCast(value.args[0].type, value.type);
      if (!grain) return std::nullopt;
      for (KeySource& source : *sources) source.grain = std::max(source.grain, *grain);
      return sources;
    }
    if (value.kind != Expr::Kind::kOperator || value.op != bound::Op::kCoalesce)
      return std::nullopt;
    std::vector<KeySource> all;
    for (const Expr& argument : value.args) {
      const Sources sources = Of(below, argument);
      if (!sources) return std::nullopt;
      Append(all, *sources);
    }
    return all;
  }

  const bound::Plan& plan_;
  const TableName& table_;
  std::map<RelId, int> uses_;
  int reads_ = 0;
};

bool IsInteger(const Type& type) { return type.id == TypeId::kInt || type.id == TypeId::kLong; }

// Whether values of the two types are compared as they are.
bool ComparesAs(const bound::Type& type, const Type& stored) {
  if (IsInteger(stored)) return type.integer();
  if (stored.id == TypeId::kTimestampTz) return type.zoned();
  return (stored.id == TypeId::kString && type.id == "VARCHAR") ||
         (stored.id == TypeId::kDate && type.id == "DATE") ||
         (stored.id == TypeId::kTimestamp && type.id == "TIMESTAMP");
}

Predicate FilterForColumn(const std::vector<KeySource>& sources, const TableInput& input,
                          const std::string& values, const Field& field, Engine& engine) {
  Predicate any{.op = Predicate::Op::kOr};
  for (const KeySource& source : sources) {
    const Field* stored = input.table->schema().Find(source.column);
    // The bounds of a file are those of the stored text, and not of the type that it is read as.
    if (stored == nullptr || (input.types.contains(stored->name) && !IsInteger(stored->type))) {
      return {};
    }
    const std::string value =
        fmt::format("TRY_CAST({} AS {})", QuoteName(field.name), duck::SqlType(stored->type));
    any.children.push_back(KeyRangeFilter(engine,
                                          Select({As(value, stored->name)}, values + " AS wanted"),
                                          {{*stored, source.grain}}));
  }
  return any;
}

}  // namespace

std::vector<KeySource> SourcesOfKey(const bound::Plan& plan, size_t place, const TableName& table) {
  if (!plan.known()) return {};
  return Tracer(plan, table)
      .Of(plan.root, plan[plan.root].columns.at(place))
      .value_or(std::vector<KeySource>());
}

Predicate FilterForValues(const bound::Plan& plan, const TableName& name, const TableInput& input,
                          const std::string& values, const std::vector<Field>& fields,
                          Engine& engine) {
  std::vector<std::pair<size_t, std::vector<KeySource>>> traced;
  for (size_t i = 0; i < fields.size(); ++i) {
    std::vector<KeySource> sources = SourcesOfKey(plan, i, name);
    if (sources.empty()) continue;
    const bound::Type& type = plan.TypeOf(plan[plan.root].columns[i]);
    if (!ComparesAs(type, fields[i].type)) continue;
    // Time prunes best by far.
    traced.emplace(IsMoment(type) ? traced.begin() : traced.end(), i, std::move(sources));
  }
  traced.resize(std::min(traced.size(), kMostColumns));
  Predicate all{.op = Predicate::Op::kAnd};
  for (const auto& [place, sources] : traced) {
    all.children.push_back(FilterForColumn(sources, input, values, fields[place], engine));
  }
  return traced.empty() ? Predicate() : all;
}

}  // namespace cupel
