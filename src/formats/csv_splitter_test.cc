#include "formats/csv_splitter.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

namespace cupel::bronze {
namespace {

std::string Shown(const CsvSplitter& splitter) {
  std::string shown = std::to_string(splitter.end());
  for (const CsvField& field : splitter.fields()) {
    shown += fmt::format("|{}{}{}", field.quoted, field.escaped, field.text);
  }
  return shown;
}

// With no width, no record takes the quick way.
TEST(CsvSplitter, TheQuickWaySplitsAsTheFullOne) {
  const std::vector<std::string> parts = {
      ",", ",", ",", "\n", "\r\n", "a", "12", std::string(70, 'x'), "\"b,c\"", "\"\"", "\"", " "};
  std::mt19937 random(parts.size());
  std::string text;
  while (text.size() < 300'000) text += parts[random() % parts.size()];
  const CsvDialect full;
  const CsvDialect quick{.width = 3};
  CsvSplitter expected(full, text, /*whole=*/true);
  CsvSplitter found(quick, text, /*whole=*/true);
  int fitting = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const CsvSplitter::Outcome outcome = expected.Split(at);
    if (expected.multiline()) continue;
    ASSERT_EQ(found.Split(at), outcome) << at;
    if (outcome != CsvSplitter::Outcome::kRecord) continue;
    ASSERT_EQ(Shown(found), Shown(expected)) << at;
    fitting += static_cast<int>(expected.fields().size() == quick.width);
  }
  EXPECT_GT(fitting, 1000);
}

}  // namespace
}  // namespace cupel::bronze
