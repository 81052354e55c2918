#include "table/pruning.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/time.h"
#include "table/iceberg/bounds.h"

namespace cupel {
namespace {

using Op = Predicate::Op;
using iceberg::Side;
using namespace std::string_literals;

struct Column {
  TypeId type;
  std::vector<Value> values;
  std::vector<const char*> terms;
};

std::vector<Value> Integers(const std::vector<int64_t>& numbers) {
  return {numbers.begin(), numbers.end()};
}

std::vector<Column> AwkwardColumns() {
  const std::string stem(70, 'a');
  return {
      {TypeId::kInt,
       Integers({INT32_MIN, INT32_MIN + 1, INT32_MIN + 8, -11, -10, -1, 0, 9, 10, INT32_MAX}),
       {"c", "truncate(10, c)", "bucket(3, c)"}},
      {TypeId::kLong,
       Integers({INT64_MIN, INT64_MIN + 9, -1, 0, 1, INT64_MAX}),
       {"truncate(10, c)"}},
      {TypeId::kTimestamp,
       Integers({-kDay - 1, -kDay, -1, 0, kHour - 1, kHour, kDay, 400 * kDay}),
       {"year(c)", "month(c)", "day(c)", "hour(c)"}},
      {TypeId::kDouble,
       {-HUGE_VAL, -1.5, -0.0, 0.0, 2.0, HUGE_VAL, std::nan("")},
       {"c", "void(c)"}},
      {TypeId::kDecimal,
       {Int128{-129}, Int128{-128}, Int128{-1}, Int128{0}, Int128{128}},
       {"truncate(50, c)"}},
      {TypeId::kString,
       {""s, "a"s, "ab"s, "abc"s, "b"s, "é"s, "日本語"s, stem, stem + "z", "\U0010FFFF" + stem},
       {"c", "truncate(2, c)", "bucket(2, c)", "void(c)"}},
  };
}

bool Passes(const Value& row, const Predicate& test) {
  if (test.op == Op::kIsNull || test.op == Op::kNotNull)
    return IsNull(row) == (test.op == Op::kIsNull);
  if (IsNull(row)) return false;
  const auto order = Compare(row, test.values.front());
  switch (test.op) {
    case Op::kEqual:
      return order == 0;
    case Op::kNotEqual:
      return order != 0;
    case Op::kLess:
      return order < 0;
    case Op::kLessOrEqual:
      return order <= 0;
    case Op::kGreater:
      return order > 0;
    case Op::kGreaterOrEqual:
      return order >= 0;
    case Op::kIn:
      return order == 0 || Compare(row, test.values.back()) == 0;
    default:
      return std::get<std::string>(row).starts_with(std::get<std::string>(test.values.front()));
  }
}

// The statistics of `rows`, as a manifest would give them back.
ColumnStats StatsOf(const std::vector<Value>& rows, const Type& type) {
  ColumnStats stats = {.values = std::ssize(rows), .nulls = 0, .nans = 0};
  for (const Value& row : rows) {
    if (IsNull(row)) {
      ++*stats.nulls;
    } else if (type.id == TypeId::kDouble && std::isnan(std::get<double>(row))) {
      ++*stats.nans;
    } else {
      if (IsNull(stats.lower) || Compare(row, stats.lower) < 0) stats.lower = row;
      if (Compare(row, stats.upper) > 0) stats.upper = row;
    }
  }
  const auto stored = [&](const Value& bound, Side side) {
    const auto bytes = iceberg::EncodeBound(iceberg::ShortenBound(bound, type, side), type, side);
    return bytes ? iceberg::DecodeBound(*bytes, type) : Value();
  };
  stats.lower = stored(stats.lower, Side::kLower);
  stats.upper = stored(stats.upper, Side::kUpper);
  return stats;
}

TEST(Pruning, NeverSkipsAFileThatHoldsAMatch) {
  constexpr int kTrials = 1500;
  std::mt19937 random(1);
  for (const Column& column : AwkwardColumns()) {
    const Type type = {.id = column.type};
    const Schema schema = {.fields = {{.id = 1, .name = "c", .type = type}}};
    const auto literal = [&] { return column.values[random() % column.values.size()]; };
    const auto cell = [&] { return random() % 5 == 0 ? Value() : literal(); };
    for (const char* term : column.terms) {
      const Transform transform = ParsePartitionTerm(term).transform;
      int skipped = 0;
      for (int trial = 0; trial < kTrials; ++trial) {
        std::vector<Value> rows = {cell(), cell(), cell()};
        const Value partition = Apply(transform, type, rows.front());
        std::erase_if(rows, [&](const Value& row) {
          return Compare(Apply(transform, type, row), partition) != 0;
        });
        DataFile file = {.partition = {partition}};
        if (trial % 2 == 0) file.stats[1] = StatsOf(rows, type);

        const int ops = column.type == TypeId::kString ? 10 : 9;
        Predicate test = {.op = static_cast<Op>(static_cast<int>(Op::kIsNull) + (random() % ops)),
                          .field_id = 1,
                          .values = {literal()}};
        if (test.op == Op::kIn) test.values.push_back(literal());
        if (FileFilter(test, schema, {.fields = {{.source_id = 1, .transform = transform}}})
                .MightMatch(file))
          continue;
        ++skipped;
        ASSERT_TRUE(std::ranges::none_of(rows, [&](const Value& row) { return Passes(row, test); }))
            << TypeName(type) << " by " << term << ", trial " << trial;
      }
      EXPECT_GT(skipped, kTrials / 10) << TypeName(type) << " by " << term;
    }
  }
}

TEST(Pruning, AnOpenEndDoesNotReachTheNextDay) {
  const Schema schema = {.fields = {{.id = 1, .name = "c", .type = {.id = TypeId::kTimestamp}}}};
  const PartitionSpec spec = {
      .fields = {{.source_id = 1, .transform = {.kind = Transform::Kind::kDay}}}};
  const FileFilter filter({.op = Op::kLess, .field_id = 1, .values = {kDay}}, schema, spec);
  EXPECT_TRUE(filter.MightMatch(DataFile{.partition = {int64_t{0}}}));
  EXPECT_FALSE(filter.MightMatch(DataFile{.partition = {int64_t{1}}}));
}

TEST(Pruning, AFileThatDoesNotCountItsNansMayHoldOne) {
  const Schema schema = {.fields = {{.id = 1, .name = "c", .type = {.id = TypeId::kDouble}}}};
  const Predicate large = {.op = Op::kGreater, .field_id = 1, .values = {5.0}};
  DataFile file = {.stats = {{1, {.values = 2, .nulls = 0, .lower = 1.0, .upper = 1.0}}}};
  EXPECT_TRUE(MightMatch(large, schema, file));
  file.stats[1].nans = 0;
  EXPECT_FALSE(MightMatch(large, schema, file));
}

}  // namespace
}  // namespace cupel
