// A bronze table's `from:`, where that is a database or a topic.
#include "base/text.h"
#include "project/read/files.h"
#include "project/read/values.h"

namespace cupel {

PostgresSource ReadPostgresSource(const YamlNode& node) {
  node.AllowKeys({"postgres", "table", "columns", "where", "cursor", "lookback", "changes"});
  PostgresSource source = {.dsn = node.Get("postgres").Text(),
                           .table = node.Get("table").Text(),
                           .where = node.TextOr("where"),
                           .cursor = node.TextOr("cursor")};
  if (Trim(source.dsn).empty()) node.Get("postgres").Fail("the database's URL is empty");
  if (const YamlNode* columns = node.Find("columns")) source.columns = ReadColumns(*columns);
  if (!source.cursor.empty()) source.mode = PostgresSource::Mode::kCursor;
  if (const YamlNode* changes = node.Find("changes"); changes != nullptr && changes->Boolean()) {
    if (!source.cursor.empty()) changes->Fail("`changes` needs no cursor", "leave one of them out");
    source.mode = PostgresSource::Mode::kChanges;
  }
  if (const YamlNode* lookback = node.Find("lookback")) {
    if (source.cursor.empty()) lookback->Fail("`lookback` is for a cursor", "add `cursor: COLUMN`");
    if (ParseInteger(lookback->Text())) {
      source.lookback_values = lookback->Integer();
    } else {
      source.lookback = lookback->Duration();
    }
  }
  return source;
}

KafkaSource ReadKafkaSource(const YamlNode& node) {
  node.AllowKeys({"kafka", "topic", "format", "key", "resume_at", "settings"});
  KafkaSource source = {.brokers = Join(node.Get("kafka").Texts(), ","),
                        .topic = node.Get("topic").Text(),
                        .key = node.TextOr("key")};
  if (Trim(source.brokers).empty()) node.Get("kafka").Expected("the brokers, such as broker:9092");
  if (const YamlNode* format = node.Find("format")) {
    const std::string word = format->OneOf({"json", "text", "bytes"});
    if (word != "json")
      source.format = word == "text" ? KafkaSource::Format::kText : KafkaSource::Format::kBytes;
  }
  if (const YamlNode* offsets = node.Find("resume_at")) {
    for (const YamlNode& entry : offsets->Entries()) {
      const int64_t partition = ParseInteger(entry.key).value_or(-1);
      if (partition < 0 || partition > INT32_MAX)
        entry.Fail("that is not the number of a partition");
      source.resume_at[static_cast<int>(partition)] = entry.Integer();
    }
  }
  if (const YamlNode* settings = node.Find("settings")) {
    for (const YamlNode& entry : settings->Entries()) source.settings[entry.key] = entry.Text();
  }
  return source;
}

}  // namespace cupel
