#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "base/scratch_folder.h"
#include "storage/local_storage.h"
#include "table/delta/actions.h"
#include "table/delta/column_names.h"
#include "table/delta/deletion_vector.h"
#include "table/delta/statistics.h"

namespace cupel::delta {
namespace {

MappedSchema OneColumn(Type type) {
  return {.schema = {.fields = {{.id = 1, .name = "x", .type = std::move(type)}}}};
}

TEST(DeltaStatistics, BoundsThatAreWrittenAndReadBackStillHold) {
  std::mt19937_64 chance(7);
  int known = 0;
  for (int round = 0; round < 500; ++round) {
    const int64_t number = static_cast<int64_t>(chance()) >> (chance() % 64);
    const std::vector<std::pair<Type, Value>> cases = {
        {{.id = TypeId::kLong}, number},
        {{.id = TypeId::kTimestamp}, number},
        {{.id = TypeId::kTimestampTz}, number},
        {{.id = TypeId::kDate}, int64_t{static_cast<int32_t>(number)}},
        {{.id = TypeId::kDouble}, static_cast<double>(number) / 7},
        {{.id = TypeId::kFloat}, double{static_cast<float>(number) / 7}},
        {{.id = TypeId::kDecimal, .precision = 38, .scale = round % 20}, Int128{number}},
        {{.id = TypeId::kString}, std::string(round % 40, 'z') + std::to_string(number)}};
    for (const auto& [type, value] : cases) {
      const DataFile written = {.rows = 1,
                                .stats = {{1, {.nans = 0, .lower = value, .upper = value}}}};
      DataFile read;
      ParseStats(FormatStats(written, OneColumn(type), {}, false), OneColumn(type), read);
      const ColumnStats& bounds = read.stats.at(1);
      EXPECT_TRUE(Compare(bounds.lower, value) <= 0) << FormatValue(value, type);
      EXPECT_TRUE(IsNull(bounds.upper) || Compare(bounds.upper, value) >= 0)
          << FormatValue(value, type);
      known += IsNull(bounds.upper) ? 0 : 1;
    }
  }
  EXPECT_GT(known, 2500);
}

TEST(DeltaStatistics, AnotherWritersTimestampMaximumIsCutToTheMillisecond) {
  DataFile file;
  ParseStats(R"({"numRecords":1,"maxValues":{"x":"1970-01-01T00:00:01.000Z"}})",
             OneColumn({.id = TypeId::kTimestampTz}), file);
  EXPECT_EQ(std::get<int64_t>(file.stats.at(1).upper), 1'000'999);
}

TEST(DeltaPartitionValues, DecimalsAreExactOrRefused) {
  const Field column = {.type = {.id = TypeId::kDecimal, .precision = 4, .scale = 2}};
  EXPECT_TRUE(ParsePartitionText("-1.5", column) == Value(Int128{-150}));
  EXPECT_TRUE(ParsePartitionText("1.2500E+1", column) == Value(Int128{1250}));
  EXPECT_THROW(ParsePartitionText("1.234", column), Error);
  EXPECT_THROW(ParsePartitionText("100", column), Error);
}

TEST(DeletionVectors, ReadBackFromOneFile) {
  const ScratchFolder folder;
  const std::unique_ptr<Storage> storage = MakeLocalStorage();
  const std::vector<int64_t> few = {0, 65536, int64_t{1} << 33};
  std::vector<int64_t> many;
  for (int64_t row = 0; row < 20000; row += 2) many.push_back(row);
  VectorFile file(12);
  const DeletionVector first = file.Add(few);
  const DeletionVector second = file.Add(many);
  file.Write(folder.path(), *storage);
  EXPECT_EQ(ReadVector(first, folder.path(), *storage), few);
  EXPECT_EQ(ReadVector(second, folder.path(), *storage), many);
  EXPECT_EQ(VectorFile::VersionOf(storage->List(folder.path(), false).at(0).location), 12);
}

TEST(DeletionVectors, AnInlineOneIsZ85) {
  const DeletionVector vector = {.storage_type = "i",
                                 .path_or_inline = "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg2(<@9",
                                 .bytes = 34,
                                 .cardinality = 1};
  EXPECT_EQ(ReadVector(vector, "/t", *MakeLocalStorage()), std::vector<int64_t>{9});
}

TEST(DeltaLogState, ARemovalMatchesOnlyTheSameVector) {
  const DeletionVector vector = {.storage_type = "u", .path_or_inline = "v"};
  LogState state;
  state.Apply({AddFile{.path = "a%20b"}});
  state.Apply({AddFile{.path = "a%20b", .vector = vector}, RemoveFile{.path = "a%20b"}});
  state.Apply({RemoveFile{.path = "a%20b"}});
  EXPECT_EQ(state.files.size(), 1);
  state.Apply({RemoveFile{.path = "a b", .vector = vector}});
  EXPECT_TRUE(state.files.empty());
}

TEST(DeltaPaths, AreUrisRelativeToTheTable) {
  for (const char* location : {"/t/k=a%2Fb c/x:y.parquet", "/elsewhere/é#.parquet", "s3://b/k?"}) {
    EXPECT_EQ(LocationOfPath("/t", PathOfLocation("/t", location)), location);
  }
  EXPECT_EQ(PathOfLocation("/t", "/t/k=a%2Fb/f"), "k=a%252Fb/f");
  EXPECT_EQ(LocationOfPath("/t", "file:/u/f"), "/u/f");
}

TEST(FileNames, AFieldKeepsItsFirstNameAndNoOtherTakesIt) {
  const Schema first = {.id = 0, .fields = {{.id = 1, .name = "a"}, {.id = 2, .name = "a_3"}}};
  const Schema now = {.id = 1, .fields = {{.id = 1, .name = "b"}, {.id = 3, .name = "A"}}};
  EXPECT_EQ(FileNames(now, {now, first}), (std::map<int, std::string>{{1, "a"}, {3, "A_3_3"}}));
}

}  // namespace
}  // namespace cupel::delta
