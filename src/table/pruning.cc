#include "table/pruning.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace cupel {
namespace {

using Op = Predicate::Op;
using Kind = Transform::Kind;

bool IsNan(const Value& value) {
  const auto* real = std::get_if<double>(&value);
  return real != nullptr && std::isnan(*real);
}

bool Known(const Value& bound, const Value& literal) { return bound.index() == literal.index(); }

bool MightStartWith(const ValueRange& range, const Value& literal) {
  const auto* prefix = std::get_if<std::string>(&literal);
  if (prefix == nullptr) return true;
  const auto order = [&](const Value& bound) {
    return Known(bound, literal) ? std::get<std::string>(bound).compare(0, prefix->size(), *prefix)
                                 : 0;
  };
  return range.others && order(range.lower) <= 0 && order(range.upper) >= 0;
}

bool MightCompare(const ValueRange& range, Op op, const Value& literal) {
  if (IsNull(literal)) return false;
  const bool nan = IsNan(literal);
  const auto against = [&](const Value& bound, std::strong_ordering unknown) {
    if (nan) return std::strong_ordering::less;
    return Known(bound, literal) ? Compare(bound, literal) : unknown;
  };
  const std::strong_ordering least = against(range.lower, std::strong_ordering::less);
  const std::strong_ordering most = against(range.upper, std::strong_ordering::greater);
  const bool below = range.others && least < 0;
  const bool above = (range.others && most > 0) || (range.nans && !nan);
  const bool equal = nan ? range.nans : range.others && least <= 0 && most >= 0;
  switch (op) {
    case Op::kNotEqual:
      return below || above;
    case Op::kLess:
      return below;
    case Op::kLessOrEqual:
      return below || equal;
    case Op::kGreater:
      return above;
    case Op::kGreaterOrEqual:
      return above || equal;
    case Op::kStartsWith:
      return MightStartWith(range, literal);
    default:
      return equal;
  }
}

bool MightPass(const ValueRange& range, const Predicate& test) {
  if (test.op == Op::kIsNull) return range.nulls;
  if (test.op == Op::kNotNull) return range.nans || range.others;
  if (test.op == Op::kOr) {
    return std::ranges::any_of(test.children,
                               [&](const Predicate& p) { return MightPass(range, p); });
  }
  return std::ranges::any_of(
      test.values, [&](const Value& literal) { return MightCompare(range, test.op, literal); });
}

ValueRange RangeOf(const Value& value) {
  const bool plain = !IsNull(value) && !IsNan(value);
  return {.nulls = IsNull(value),
          .nans = IsNan(value),
          .others = plain,
          .lower = value,
          .upper = value};
}

ValueRange RangeOf(const ColumnStats& stats, bool floating) {
  const bool counted = stats.values && stats.nulls;
  const bool only_nulls = counted && *stats.values == *stats.nulls;
  return {.nulls = stats.nulls != 0,
          .nans = floating && stats.nans != 0 && !only_nulls,
          .others = !counted || *stats.values - *stats.nulls != stats.nans.value_or(0),
          .lower = stats.lower,
          .upper = stats.upper};
}

// What `x < v` or `x > v` says of a transform of x that keeps the order.
std::optional<Predicate> ProjectOrder(const Predicate& test, const Transform& transform,
                                      const Type& type) {
  const bool less = test.op == Op::kLess || test.op == Op::kLessOrEqual;
  Value edge = test.values.front();
  if (auto* number = std::get_if<int64_t>(&edge)) {
    if (test.op == Op::kLess && *number > INT64_MIN) --*number;
    if (test.op == Op::kGreater && *number < INT64_MAX) ++*number;
  }
  Predicate projected = {.op = less ? Op::kLessOrEqual : Op::kGreaterOrEqual,
                         .values = {Apply(transform, type, edge)}};
  if (transform.kind != Kind::kTruncate || !std::holds_alternative<int64_t>(edge)) return projected;

  // Truncating the least integers wraps round, which breaks the order.
  const int64_t rounded = std::get<int64_t>(projected.values.front());
  const int64_t number = std::get<int64_t>(edge);
  if (rounded > number || Int128{number} - rounded >= transform.width) return std::nullopt;
  const Value least =
      Apply(transform, type, type.id == TypeId::kInt ? int64_t{INT32_MIN} : INT64_MIN);
  if (!less) return projected;
  return Predicate{.op = Op::kOr, .children = {projected, {.op = Op::kEqual, .values = {least}}}};
}

// A test that a partition value passes whenever one of its rows passes `test`.
std::optional<Predicate> Project(const Predicate& test, const Transform& transform,
                                 const Type& type) {
  if (transform.kind == Kind::kVoid || !CanTransform(transform, type)) return std::nullopt;
  if (transform.kind == Kind::kIdentity || test.op == Op::kIsNull || test.op == Op::kNotNull) {
    return test;
  }
  if (test.op == Op::kEqual || test.op == Op::kIn) {
    Predicate projected = {.op = Op::kIn};
    for (const Value& value : test.values)
      projected.values.push_back(Apply(transform, type, value));
    return projected;
  }
  if (transform.kind == Kind::kBucket || test.op == Op::kNotEqual || test.values.size() != 1) {
    return std::nullopt;
  }
  if (test.op != Op::kStartsWith) return ProjectOrder(test, transform, type);
  return Predicate{.op = Op::kStartsWith, .values = {Apply(transform, type, test.values.front())}};
}

}  // namespace

FileFilter::FileFilter(const Predicate& predicate, const Schema& schema, const PartitionSpec& spec)
    : root_(Compile(predicate, schema, spec)) {}

FileFilter::Node FileFilter::Compile(const Predicate& predicate, const Schema& schema,
                                     const PartitionSpec& spec) {
  Node node = {
      .test = {.op = predicate.op, .field_id = predicate.field_id, .values = predicate.values}};
  for (const Predicate& child : predicate.children) {
    node.children.push_back(Compile(child, schema, spec));
  }
  if (predicate.op < Op::kIsNull) return node;

  const Field* field = schema.FindById(predicate.field_id);
  if (field == nullptr || field->type.nested()) return {};
  node.floating = field->type.id == TypeId::kFloat || field->type.id == TypeId::kDouble;
  // Writers disagree on the order of UUIDs, so their bounds say nothing.
  node.ordered = field->type.id != TypeId::kUuid;
  if (!node.ordered && predicate.op >= Op::kLess && predicate.op <= Op::kGreaterOrEqual) return {};
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    if (spec.fields[i].source_id != field->id) continue;
    if (auto projected = Project(node.test, spec.fields[i].transform, field->type)) {
      node.projections.emplace_back(i, *std::move(projected));
    }
  }
  return node;
}

bool FileFilter::Evaluate(const Node& node, const std::function<bool(const Node&)>& leaf) {
  const auto holds = [&](const Node& child) { return Evaluate(child, leaf); };
  switch (node.test.op) {
    case Op::kTrue:
      return true;
    case Op::kFalse:
      return false;
    case Op::kAnd:
      return std::ranges::all_of(node.children, holds);
    case Op::kOr:
      return std::ranges::any_of(node.children, holds);
    default:
      return leaf(node);
  }
}

bool FileFilter::MightMatch(const DataFile& file) const {
  return Evaluate(root_, [&](const Node& node) {
    for (const auto& [place, test] : node.projections) {
      if (!MightPass(RangeOf(file.partition.at(place)), test)) return false;
    }
    const auto stats = file.stats.find(node.test.field_id);
    if (stats == file.stats.end()) return true;
    ValueRange range = RangeOf(stats->second, node.floating);
    if (!node.ordered) range.lower = range.upper = {};
    return MightPass(range, node.test);
  });
}

bool FileFilter::MightMatch(const std::vector<ValueRange>& partition) const {
  return Evaluate(root_, [&](const Node& node) {
    return std::ranges::all_of(node.projections, [&](const auto& projection) {
      return projection.first >= partition.size() ||
             MightPass(partition[projection.first], projection.second);
    });
  });
}

bool MightMatch(const Predicate& predicate, const Schema& schema, const DataFile& file) {
  return FileFilter(predicate, schema, {}).MightMatch(file);
}

}  // namespace cupel
