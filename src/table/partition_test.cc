#include "table/partition.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/time.h"

namespace cupel {
namespace {

using Kind = Transform::Kind;
using namespace std::string_literals;

Value Of(std::string_view term, TypeId type, const Value& value) {
  return Apply(ParsePartitionTerm(term).transform, {.id = type}, value);
}

// The hashes are those of the spec's appendix B.
TEST(Partition, BucketsFollowTheSpec) {
  const auto expect = [](TypeId type, const Value& value, int32_t hash) {
    EXPECT_EQ(Of("bucket(2147483647, c)", type, value), Value(int64_t{hash & INT32_MAX}));
  };
  expect(TypeId::kInt, int64_t{34}, 2017239379);
  expect(TypeId::kLong, int64_t{34}, 2017239379);
  expect(TypeId::kDecimal, Int128{1420}, -500754589);
  expect(TypeId::kDate, DayOfDate({2017, 11, 16}), -653330422);
  expect(TypeId::kTime, (22 * kHour) + (31 * kMinute) + (8 * kSecond), -662762989);
  expect(TypeId::kTimestamp, *ParseTimestamp("2017-11-16T22:31:08"), -2047944441);
  expect(TypeId::kString, "iceberg"s, 1210000089);
  expect(TypeId::kUuid, "\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7"s,
         1488055340);
  expect(TypeId::kBinary, "\0\1\2\3"s, -188683207);
}

TEST(Partition, TimeRoundsDownBefore1970) {
  for (const char* term : {"year(c)", "month(c)", "day(c)", "hour(c)"}) {
    EXPECT_EQ(Of(term, TypeId::kTimestamp, int64_t{-1}), Value(int64_t{-1})) << term;
    EXPECT_EQ(Of(term, TypeId::kTimestamp, int64_t{0}), Value(int64_t{0})) << term;
  }
  EXPECT_EQ(FormatPartitionValue({.kind = Kind::kMonth}, {.id = TypeId::kDate}, int64_t{-1}),
            "1969-12");
}

TEST(Partition, TruncatesDownAndByCharacter) {
  EXPECT_EQ(Of("truncate(10, c)", TypeId::kInt, int64_t{-1}), Value(int64_t{-10}));
  EXPECT_EQ(Of("truncate(c, 50)", TypeId::kDecimal, Int128{1065}), Value(Int128{1050}));
  EXPECT_EQ(Of("truncate(2, c)", TypeId::kString, "日本語"s), Value("日本"s));
}

TEST(Partition, RefusesWhatIsNoTerm) {
  for (const char* text : {"", "week(c)", "bucket(c)", "bucket(0, c)", "day(a, b)", "day(c"}) {
    EXPECT_THROW(ParsePartitionTerm(text), Error) << text;
  }
}

}  // namespace
}  // namespace cupel
