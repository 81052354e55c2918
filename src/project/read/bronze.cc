// bronze/<table>.yml.
#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "base/text.h"
#include "project/read/files.h"
#include "project/read/values.h"

namespace cupel {
namespace {

SourceSpec ReadTableSource(const YamlNode& node) {
  node.AllowKeys({"iceberg", "delta"});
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
  node.AllowKeys({"format", "encoding", "delimiter", "quote", "header", "skip", "sheet", "member",
                  "decimal", "thousands", "date_order", "date_format", "timestamp_format", "nulls",
                  "types", "hive_partitioning", "max_bytes", "total_row"});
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
  return read;
}

}  // namespace

BronzeTable ReadBronze(const std::string& name, const YamlNode& file,
                       const std::vector<Stream>& streams) {
  file.AllowKeys({"from", "description", "on_republish", "on_copy", "arrival", "read", "checks"});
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
  table.checks = ReadChecks(file);
  return table;
}

}  // namespace cupel
