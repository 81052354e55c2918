#include "table/iceberg/manifest.h"

#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "table/iceberg/avro.h"
#include "table/iceberg/evolution.h"
#include "table/iceberg/metadata_file.h"

namespace cupel::iceberg {
namespace {

using namespace std::string_literals;

// One partition column of each primitive type, with a value for it.
struct Sample {
  Sample() {
    const std::vector<std::pair<Type, Value>> columns = {
        {{.id = TypeId::kBoolean}, true},
        {{.id = TypeId::kInt}, int64_t{INT32_MIN}},
        {{.id = TypeId::kLong}, INT64_MAX},
        {{.id = TypeId::kFloat}, -1.5},
        {{.id = TypeId::kDouble}, 1e300},
        {{.id = TypeId::kDecimal, .precision = 38, .scale = 2}, -(Int128{1} << 100)},
        {{.id = TypeId::kDate}, int64_t{-1}},
        {{.id = TypeId::kTime}, kHour},
        {{.id = TypeId::kTimestampTz}, -kDay},
        {{.id = TypeId::kString}, "日本/語"s},
        {{.id = TypeId::kUuid}, std::string(16, '\xF0')},
        {{.id = TypeId::kFixed, .precision = 2}, "\0\xFF"s},
        {{.id = TypeId::kBinary}, "\xFF\0"s}};
    TableDefinition definition;
    for (const auto& [type, value] : columns) {
      const std::string name = "1 odd." + TypeName(type);
      definition.schema.fields.push_back({.name = name, .type = type});
      definition.partition_by.push_back({.column = name});
      file.partition.push_back(value);
      file.stats[static_cast<int>(file.partition.size())] = {
          .values = 3, .nulls = 1, .lower = value, .upper = value};
    }
    Define(definition, false, metadata);
  }

  std::string Bytes() const {
    return FormatManifest({{.snapshot = 5, .file = file}}, manifest, metadata);
  }

  TableMetadata metadata = NewMetadata("/table");
  ManifestFile manifest = {.sequence_number = 7, .added_by = 5};
  DataFile file = {
      .location = "/table/data/a.parquet", .rows = 3, .bytes = 9, .sequence_number = 7};
};

// Each damaged copy must read, or throw our own error.
void ExpectSurvivesDamage(const std::string& bytes,
                          const std::function<void(const std::string&)>& parse) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::string damaged = bytes;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    if (trial % 4 == 0) damaged.resize(random() % damaged.size());
    try {
      parse(damaged);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

TEST(Avro, IntegersComeBack) {
  std::mt19937_64 random(1);
  for (int bits = 0; bits < 64; ++bits) {
    const auto number = static_cast<int64_t>(random()) >> bits;
    avro::Encoder out;
    out.Long(number);
    avro::Decoder in(out.bytes());
    EXPECT_EQ(in.Long(), number);
    EXPECT_EQ(in.left(), 0U);
  }
}

TEST(Manifest, EveryTypeComesBack) {
  const Sample sample;
  const DataFile file = ParseManifest(sample.Bytes(), sample.manifest, sample.metadata).at(0).file;
  EXPECT_EQ(file.sequence_number, 7);
  EXPECT_EQ(file.partition, sample.file.partition);
  for (const auto& [id, stats] : sample.file.stats) {
    EXPECT_EQ(file.stats.at(id).lower, stats.lower) << id;
    EXPECT_EQ(file.stats.at(id).upper, stats.upper) << id;
    EXPECT_EQ(file.stats.at(id).nulls, 1) << id;
  }
}

TEST(Manifest, DamageIsAnError) {
  const Sample sample;
  ExpectSurvivesDamage(sample.Bytes(), [&](const std::string& bytes) {
    ParseManifest(bytes, sample.manifest, sample.metadata);
  });
}

TEST(Metadata, ComesBackAndDamageIsAnError) {
  const std::string bytes = FormatMetadata(Sample().metadata);
  EXPECT_EQ(FormatMetadata(ParseMetadata(bytes, "a")), bytes);
  ExpectSurvivesDamage(bytes, [](const std::string& damaged) { ParseMetadata(damaged, "a"); });
}

}  // namespace
}  // namespace cupel::iceberg
