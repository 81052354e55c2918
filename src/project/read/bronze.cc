// bronze/<table>.yml.
#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "base/text.h"
#include "project/read/files.h"
#include "project/read/values.h"
#include "sql/tokens.h"

namespace cupel {
namespace {

SourceSpec ReadTableSource(const YamlNode& node) {
  if (node.Find("postgres") != nullptr) return ReadPostgresSource(node);
  if (node.Find("kafka") != nullptr) return ReadKafkaSource(node);
  node.AllowKeys({"iceberg", "delta", "postgres", "kafka"});
  if (node.children.size() != 1) node.Fail("a source is one table", "list several under `from:`");
  const YamlNode& table = node.children.front();
  if (table.Text().empty()) table.Expected("a table's location");
  using Format = TableSource::Format;
  return TableSource{.format = table.key == "delta" ? Format::kDelta : Format::kIceberg,
                     .location = table.text};
}

SourceSpec ReadSource(const YamlNode& node, const std::vector<Stream>& streams) {
  if (node.is_map()) return ReadTableSource(node);
  const std::string& text = node.Text();
  if (text.empty()) node.Expected("a path, a URL or stream.<name>");
  constexpr std::string_view kPrefix = "stream.";
  if (!text.starts_with(kPrefix)) return FileSource{text};

  const std::string name = Lower(text.substr(kPrefix.size()));
  std::vector<std::string> names(streams.size());
  std::ranges::transform(streams, names.begin(), &Stream::name);
  if (HasName(names, name)) return StreamSource{name};
  if (name.find_first_of("./*") != std::string::npos ||
      HasName({"csv", "tsv", "json", "jsonl", "xlsx", "parquet"}, name)) {
    return FileSource{text};
  }
  const std::string nearest = DidYouMean(name, names);
  node.Fail(fmt::format("there is no stream \"{}\"", name),
            nearest.empty() ? fmt::format("define it in streams/{}.yml", name) : nearest);
}

std::string ReadFormat(const YamlNode& node) {
  if (SameName(node.text, "ndjson")) return "jsonl";
  return node.OneOf({"csv", "tsv", "json", "jsonl", "xlsx", "parquet"});
}

ReadSettings ReadReadSettings(const YamlNode& node) {
  node.AllowKeys({"format",           "encoding",  "delimiter",  "quote",
                  "header",           "skip",      "sheet",      "member",
                  "decimal",          "thousands", "date_order", "date_format",
                  "timestamp_format", "nulls",     "types",      "hive_partitioning",
                  "max_bytes",        "total_row", "records",    "nested"});
  ReadSettings read;
  if (const YamlNode* format = node.Find("format")) read.format = ReadFormat(*format);
  read.encoding = node.TextOr("encoding");
  read.delimiter = node.TextOr("delimiter");
  if (read.delimiter == "\\t" || read.delimiter == "tab") read.delimiter = "\t";
  read.quote = node.TextOr("quote");
  if (const YamlNode* header = node.Find("header")) read.header = header->Boolean();
  if (const YamlNode* skip = node.Find("skip")) {
    read.skip = static_cast<int>(skip->Integer(0, INT_MAX));
  }
  if (const YamlNode* total = node.Find("total_row")) read.total_row = total->Boolean();
  read.sheet = node.TextOr("sheet");
  read.member = node.TextOr("member");
  read.decimal = node.TextOr("decimal");
  if (!HasName({"", ".", ","}, read.decimal)) node.Get("decimal").Expected(R"("." or ",")");
  read.thousands = node.TextOr("thousands");
  if (!read.thousands.empty() && read.thousands == read.decimal) {
    node.Get("thousands").Fail(R"("thousands" and "decimal" must differ)");
  }
  if (const YamlNode* order = node.Find("date_order")) {
    read.date_order = order->OneOf({"dmy", "mdy", "ymd"});
  }
  read.date_format = node.TextOr("date_format");
  read.timestamp_format = node.TextOr("timestamp_format");
  for (const YamlNode& entry : node.Entries()) {
    // `nulls: NULL` names that word, though YAML reads it as no value.
    if (entry.key != "nulls") continue;
    read.nulls = entry.is_null() && !entry.text.empty() ? std::vector{entry.text} : entry.Texts();
  }
  if (const YamlNode* types = node.Find("types")) {
    for (auto& [column, type] : ReadColumnTypes(*types)) read.types[column] = std::move(type);
  }
  if (const YamlNode* hive = node.Find("hive_partitioning")) {
    read.hive_partitioning = hive->Boolean();
  }
  if (const YamlNode* size = node.Find("max_bytes")) read.max_bytes = size->Size();
  read.records = node.TextOr("records");
  if (const YamlNode* nested = node.Find("nested")) {
    read.typed = nested->OneOf({"json", "typed"}) == "typed";
  }
  return read;
}

// The keys that speak of files, and not of events or of another table's rows.
void ReadLifeOfFiles(const YamlNode& file, BronzeTable& table) {
  const YamlNode* snapshot = file.Find("snapshot");
  const YamlNode* remove = file.Find("on_remove");
  if (snapshot != nullptr && snapshot->is_map()) {
    snapshot->AllowKeys({"as_of"});
    table.as_of = ReadSql(snapshot->Get("as_of"));
  } else if (snapshot != nullptr && snapshot->Boolean()) {
    table.as_of = {.text = "_ingested_at", .origin = snapshot->origin};
  }
  table.follows_removals = remove != nullptr && remove->OneOf({"keep", "supersede"}) == "supersede";
  const auto is_file = [](const SourceSpec& each) {
    return std::holds_alternative<FileSource>(each);
  };
  const bool of_copies =
      table.From<PostgresSource>() != nullptr && !table.OfEvents() && !table.follows_removals;
  if ((table.as_of || table.follows_removals) && !of_copies &&
      !std::ranges::all_of(table.from, is_file)) {
    const YamlNode& key = table.as_of ? *snapshot : *remove;
    key.Fail(fmt::format("\"{}\" is for a table whose sources are all files", key.key));
  }
  if (table.follows_removals) {
    if (table.says_on_republish && !table.supersede) {
      remove->Fail("`on_remove: supersede` does not go with `on_republish: append`",
                   "the table follows its folder, so leave `on_republish` out");
    }
    table.supersede = true;
  }
  if (!table.as_of) return;
  if (!table.load_copies && file.Find("on_copy") != nullptr) {
    file.Get("on_copy").Fail("a snapshot counts even if it equals another", "leave `on_copy` out");
  }
  table.load_copies = true;
  // A moment that a file's name tells is the same when the file comes again, corrected.
  if (!table.says_on_republish && sql::HasWord(table.as_of->text, "_source_file"))
    table.supersede = true;
}

void CheckOwnSource(const YamlNode& file, const BronzeTable& table) {
  const bool own = std::ranges::any_of(table.from, [](const SourceSpec& source) {
    return std::holds_alternative<PostgresSource>(source) ||
           std::holds_alternative<KafkaSource>(source);
  });
  if (!own) return;
  if (table.from.size() > 1) {
    file.Get("from").Fail("a database's table or a topic is a bronze table's only source",
                          "give each its own, and join them in silver with `sql:`");
  }
  if (!table.OfEvents()) return;
  if (table.says_on_republish)
    file.Get("on_republish").Fail("on_republish is for files and snapshots");
  const YamlNode* read = file.Find("read");
  if (read == nullptr) return;
  read->AllowKeys({"types"});
  for (const auto& [column, type] : table.read.types) {
    if (HasName({"text", "varchar", "string"}, type)) continue;
    read->Fail("here `types` can only keep a column as text", "cast it in silver");
  }
}

}  // namespace

BronzeTable ReadBronze(const std::string& name, const YamlNode& file,
                       const std::vector<Stream>& streams) {
  file.AllowKeys({"from", "description", "on_republish", "on_copy", "arrival", "read", "checks",
                  "snapshot", "on_remove", "columns", "tags", "renamed_from", "for_each",
                  "retain"});
  BronzeTable table;
  table.name = {.schema = "bronze", .name = name};
  table.origin = file.origin;
  table.description = file.TextOr("description");

  const YamlNode& from = file.Get("from");
  for (const YamlNode& source : from.Items()) table.from.push_back(ReadSource(source, streams));
  if (table.from.empty()) from.Fail("\"from\" names no source", "such as landing/*.csv");
  const auto is_stream = [](const SourceSpec& source) {
    return std::holds_alternative<StreamSource>(source);
  };
  if (std::ranges::any_of(table.from, is_stream) && !std::ranges::all_of(table.from, is_stream)) {
    from.Fail("a table reads streams or files, not both",
              "give each its own bronze table, and join them in silver with `sql:`");
  }

  if (const YamlNode* republish = file.Find("on_republish")) {
    table.supersede = republish->OneOf({"append", "supersede"}) == "supersede";
    table.says_on_republish = true;
  }
  if (const YamlNode* copy = file.Find("on_copy")) {
    table.load_copies = copy->OneOf({"skip", "load"}) == "load";
  }
  if (const YamlNode* arrival = file.Find("arrival")) {
    table.by_modified = arrival->OneOf({"name", "modified"}) == "modified";
    table.says_arrival = true;
  }
  if (const YamlNode* read = file.Find("read")) table.read = ReadReadSettings(*read);
  if (const YamlNode* retain = file.Find("retain")) {
    table.retain = retain->Duration();
    if (*table.retain <= 0) retain->Expected("an age, such as 400d");
  }
  ReadLifeOfFiles(file, table);
  CheckOwnSource(file, table);
  table.checks = ReadChecks(file);
  ReadColumnSpecs(file, table);
  table.tags = ReadTags(file);
  table.renamed_from = ReadOldName(file, table.name);
  return table;
}

}  // namespace cupel
