// silver/<table>.yml and gold/<table>.yml.
#include <fmt/format.h>

#include <climits>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "project/read/files.h"
#include "project/read/values.h"
#include "sql/tokens.h"

namespace cupel {
namespace {

std::vector<std::string> KeysOf(const TableName& table) {
  std::vector<std::string> keys = {"description",  "question",  "sql",     "rules",  "partition_by",
                                   "cluster_by",   "footnotes", "chart",   "checks", "unique",
                                   "write_mode",   "refresh",   "columns", "tags",   "view",
                                   "renamed_from", "for_each"};
  if (table.layer() == Layer::kSilver) {
    keys.insert(keys.begin(),
                {"from", "select", "explode", "lookup", "optional", "ignore", "on_unmapped"});
    keys.insert(keys.end(), {"order_by", "delete_when", "history"});
  }
  return keys;
}

// A select list as one text, as a list of its items, or as {name: expression}.
UserSql ReadSelect(const YamlNode& node) {
  if (node.is_scalar() || IsPerEngine(node)) return ReadSql(node);
  std::vector<std::string> duckdb;
  std::vector<std::string> trino;
  for (const YamlNode& item : node.is_map() ? node.Entries() : ReadTerms(node)) {
    const UserSql sql = ReadSql(item);
    const std::string alias = node.is_map() ? " AS " + QuoteName(item.key) : "";
    duckdb.push_back(sql.text + alias);
    trino.push_back(sql.trino.value_or(sql.text) + alias);
  }
  if (duckdb.empty()) node.Fail("\"select\" names no column", "leave it out to keep them all");
  UserSql select{.text = Join(duckdb, ",\n"), .trino = {}, .origin = node.origin};
  if (trino != duckdb) select.trino = Join(trino, ",\n");
  return select;
}

Lookup ReadLookup(const YamlNode& node) {
  node.AllowKeys({"table", "from", "as", "on"});
  const YamlNode* from = node.Find("from");
  if (from != nullptr && node.Find("table") != nullptr) {
    from->Fail(R"("table" and "from" say the same)", "keep one");
  }
  Lookup lookup;
  lookup.origin = node.origin;
  lookup.table = ReadTableName(from != nullptr ? *from : node.Get("table"), "silver");
  lookup.alias = node.TextOr("as", lookup.table.name);

  const YamlNode& on = node.Get("on");
  if (on.is_map()) {
    for (const YamlNode& pair : on.Entries()) {
      if (pair.Text().empty()) pair.Expected("a column of " + lookup.table.ToString());
      lookup.on.emplace_back(UserSql{.text = pair.key, .trino = {}, .origin = pair.origin},
                             pair.text);
    }
  } else {
    for (const std::string& column : ReadColumns(on)) {
      if (column.find('=') != std::string::npos) {
        on.Fail("\"on\" takes names, not a condition", "write `on: {input_column: lookup_column}`");
      }
      lookup.on.emplace_back(UserSql{.text = QuoteName(column), .trino = {}, .origin = on.origin},
                             column);
    }
  }
  if (lookup.on.empty()) on.Fail("\"on\" names no column");
  return lookup;
}

Explode ReadExplode(const YamlNode& node) {
  Explode explode{.list = ReadSql(node)};
  const sql::Tokens tokens = sql::Tokenize(explode.list.text);
  if (explode.list.trino || tokens.size() < 3 || !tokens.back().IsName() ||
      !tokens.end()[-2].Is("AS")) {
    node.Expected("a list and a name for its element", "write `explode: items AS item`");
  }
  explode.element = tokens.back().text;
  explode.list.text.resize(tokens.end()[-3].end);
  return explode;
}

// It has no rows of its own to judge, lay out or check.
void RequirePlainView(const YamlNode& file) {
  for (const YamlNode& entry : file.Entries()) {
    if (HasName({"view", "sql", "from", "select", "description", "question", "tags"}, entry.key)) {
      continue;
    }
    entry.Fail(fmt::format("\"{}\" does not go with a view", entry.key),
               "leave `view: true` out, or put it on a table that reads the view");
  }
}

void ReadInput(const YamlNode& file, DerivedTable& table) {
  if (table.sql) {
    for (const char* key :
         {"from", "select", "explode", "lookup", "optional", "ignore", "on_unmapped"}) {
      if (const YamlNode* node = file.Find(key)) {
        node->Fail(fmt::format("\"{}\" does not go with a table's own SQL", key),
                   "give either `sql:`, or `from:` with `select:`");
      }
    }
    return;
  }
  if (table.name.layer() == Layer::kGold) {
    file.Fail("\"sql\" is missing",
              fmt::format("add `sql: SELECT …`, or write gold/{}.sql", table.name.name));
  }
  table.from = ReadTableName(file.Get("from"), "bronze");
  if (const YamlNode* select = file.Find("select")) table.select = ReadSelect(*select);
  if (const YamlNode* explode = file.Find("explode")) table.explode = ReadExplode(*explode);
  std::vector<std::string> aliases;
  for (const YamlNode& item : file.ItemsOf("lookup")) {
    table.lookups.push_back(ReadLookup(item));
    RequireNewName(aliases, table.lookups.back().alias, "lookup", item);
  }
  if (const YamlNode* optional = file.Find("optional")) {
    table.optional_columns = ReadColumnTypes(*optional);
  }
  if (const YamlNode* ignore = file.Find("ignore")) table.ignore = ReadColumns(*ignore);
  if (const YamlNode* unmapped = file.Find("on_unmapped")) {
    table.fail_on_unmapped = unmapped->OneOf({"warn", "fail"}) == "fail";
  }
}

// A setting that may stand under `unique:` or at the top of the file.
const YamlNode* FindUniqueSetting(const YamlNode& file, std::string_view key) {
  const YamlNode* unique = file.Find("unique");
  const YamlNode* outer = file.Find(key);
  const YamlNode* inner = unique != nullptr && unique->is_map() ? unique->Find(key) : nullptr;
  if (outer == nullptr) return inner;
  if (unique == nullptr) {
    outer->Fail(fmt::format("\"{}\" needs a key", key), "add `unique: {key: [column, …]}`");
  }
  if (inner != nullptr) outer->Fail(fmt::format(R"("{}" is also under "unique")", key), "keep one");
  return outer;
}

std::optional<Unique> ReadUnique(const YamlNode& file) {
  const YamlNode* order_by = FindUniqueSetting(file, "order_by");
  const YamlNode* delete_when = FindUniqueSetting(file, "delete_when");
  const YamlNode* history = FindUniqueSetting(file, "history");
  const YamlNode* node = file.Find("unique");
  if (node == nullptr) return {};

  Unique unique;
  unique.origin = node->origin;
  const auto own = [&](const char* key) { return node->is_map() ? node->Find(key) : nullptr; };
  if (node->is_map()) {
    node->AllowKeys({"key", "keep", "order_by", "delete_when", "history", "track", "when_absent"});
  }
  unique.key = ReadColumns(node->is_map() ? node->Get("key") : *node);
  if (unique.key.empty()) node->Fail("the key names no column");
  if (order_by != nullptr) {
    for (const YamlNode& term : ReadTerms(*order_by)) unique.order_by.push_back(ReadSql(term));
  }
  if (delete_when != nullptr) unique.delete_when = ReadSql(*delete_when);
  unique.history = history != nullptr && history->Boolean();
  if (const YamlNode* track = own("track")) {
    unique.track = ReadColumns(*track);
    if (unique.track.empty()) track->Expected("the columns whose changes begin a version");
    if (!unique.history) track->Fail("\"track\" says when a version begins", "add `history: true`");
  }
  if (const YamlNode* absent = own("when_absent")) {
    unique.deletes_absent = absent->OneOf({"keep", "delete"}) == "delete";
  }

  const bool follows_changes = unique.history || unique.delete_when || unique.deletes_absent;
  const YamlNode* keep = own("keep");
  unique.keep_last = keep != nullptr ? keep->OneOf({"first", "last"}) == "last" : follows_changes;
  if (keep != nullptr && follows_changes && !unique.keep_last) {
    keep->Fail(R"("history", "when_absent" and "delete_when" follow a key's latest row)",
               "write `keep: last`");
  }
  return unique;
}

Rule::Outcome ReadOutcome(const YamlNode& node) {
  const std::string word = node.OneOf({"quarantine", "drop", "flag", "fix", "fail"});
  if (word == "drop") return Rule::Outcome::kDrop;
  if (word == "flag") return Rule::Outcome::kFlag;
  if (word == "fix") return Rule::Outcome::kFix;
  return word == "fail" ? Rule::Outcome::kFail : Rule::Outcome::kQuarantine;
}

Rule ReadRule(const YamlNode& node) {
  node.AllowKeys({"name", "description", "when", "then", "set", "skip_deletes"});
  Rule rule;
  rule.origin = node.origin;
  rule.name = node.Get("name").Text();
  if (rule.name.empty() || rule.name.find_first_of("|\n") != std::string::npos) {
    node.Get("name").Expected("a name on one line, without \"|\"");
  }
  rule.description = node.TextOr("description");
  rule.when = ReadSql(node.Get("when"));
  rule.then = ReadOutcome(node.Get("then"));

  if (const YamlNode* skip = node.Find("skip_deletes")) rule.skip_deletes = skip->Boolean();
  const YamlNode* set = node.Find("set");
  if (set != nullptr && rule.then != Rule::Outcome::kFix) {
    set->Fail(fmt::format(R"(rule "{}" has "set" but is not a fix)", rule.name),
              "write `then: fix`, or remove `set:`");
  }
  if (set != nullptr) {
    std::vector<std::string> columns;
    for (const YamlNode& entry : set->Entries()) {
      RequireNewName(columns, entry.key, "column", entry);
      if (entry.is_null() && entry.text.empty()) {
        entry.Expected("SQL", "inside { }, put SQL that holds commas in double quotes");
      }
      rule.set.emplace_back(entry.key, ReadSql(entry));
      if (entry.is_null()) rule.set.back().second.text = "NULL";
    }
  }
  if (rule.then == Rule::Outcome::kFix && rule.set.empty()) {
    node.Fail(fmt::format("rule \"{}\" is a fix that sets nothing", rule.name),
              "add `set: {column: expression}`");
  }
  return rule;
}

std::vector<PartitionTerm> ReadPartitioning(const YamlNode& node) {
  std::vector<PartitionTerm> terms;
  for (const YamlNode& term : ReadTerms(node)) {
    const std::string& text = term.Text();
    try {
      terms.push_back(ParsePartitionTerm(text));
    } catch (const Error& error) {
      term.Fail(error.what(), error.hint());
    }
  }
  return terms;
}

std::string ReadChartType(const YamlNode& node) {
  if (HasName({"heat map", "heat_map", "heat-map"}, node.text)) return "heatmap";
  return node.OneOf({"bar", "line", "heatmap", "none"});
}

Chart ReadChart(const YamlNode& node) {
  Chart chart;
  if (!node.is_map()) {
    chart.type = ReadChartType(node);
    return chart;
  }
  node.AllowKeys(
      {"title", "type", "x", "y", "series", "value", "aggregate", "per", "order_by", "limit"});
  chart.title = node.TextOr("title");
  if (const YamlNode* type = node.Find("type")) chart.type = ReadChartType(*type);
  chart.x = node.TextOr("x");
  if (const YamlNode* y = node.Find("y")) chart.y = ReadColumns(*y);
  chart.series = node.TextOr("series");
  chart.value = node.TextOr("value");
  if (const YamlNode* aggregate = node.Find("aggregate")) {
    chart.aggregate = aggregate->OneOf({"sum", "avg", "min", "max"});
  }
  chart.per = node.TextOr("per");
  chart.order_by = node.TextOr("order_by");
  if (const YamlNode* limit = node.Find("limit")) {
    chart.limit = static_cast<int>(limit->Integer(1, INT_MAX));
  }
  return chart;
}

}  // namespace

std::optional<UserSql> ChooseSql(const YamlNode& file, std::optional<UserSql> beside) {
  const YamlNode* sql = file.Find("sql");
  if (sql == nullptr) return beside;
  if (beside) sql->Fail("the SQL is both here and in " + beside->origin.file, "keep one");
  return ReadSql(*sql);
}

DerivedTable ReadDerived(const TableName& name, const YamlNode& file, std::optional<UserSql> sql) {
  file.AllowKeys(KeysOf(name));
  DerivedTable table;
  table.name = name;
  table.origin = file.origin;
  for (const YamlNode& entry : file.Entries()) table.key_origins[entry.key] = entry.origin;
  table.description = file.TextOr("description");
  table.question = Trim(file.TextOr("question"));
  table.sql = ChooseSql(file, std::move(sql));
  ReadInput(file, table);
  table.unique = ReadUnique(file);

  std::vector<std::string> rule_names;
  for (const YamlNode& item : file.ItemsOf("rules")) {
    table.rules.push_back(ReadRule(item));
    RequireNewName(rule_names, table.rules.back().name, "rule", item);
    if (table.rules.back().skip_deletes && !(table.unique && table.unique->delete_when)) {
      item.Get("skip_deletes")
          .Fail("\"skip_deletes\" needs to know which rows are deletes",
                "add `delete_when:` under `unique:`");
    }
  }
  if (const YamlNode* terms = file.Find("partition_by")) {
    table.partition_by = ReadPartitioning(*terms);
  }
  if (const YamlNode* columns = file.Find("cluster_by")) table.cluster_by = ReadColumns(*columns);
  if (const YamlNode* mode = file.Find("write_mode");
      mode != nullptr && mode->OneOf({"copy-on-write", "merge-on-read"}) == "merge-on-read") {
    table.write_mode = WriteMode::kMergeOnRead;
  }
  if (const YamlNode* refresh = file.Find("refresh");
      refresh != nullptr && refresh->OneOf({"auto", "incremental"}) == "incremental") {
    table.refresh = Refresh::kIncremental;
  }
  table.checks = ReadChecks(file);
  ReadColumnSpecs(file, table);
  table.tags = ReadTags(file);
  table.renamed_from = ReadOldName(file, name);
  if (const YamlNode* view = file.Find("view")) table.view = view->Boolean();
  if (table.view) RequirePlainView(file);
  for (const YamlNode& note : file.ItemsOf("footnotes")) {
    table.footnotes.emplace_back(Trim(note.Text()));
  }
  for (const YamlNode& chart : file.ItemsOf("chart")) table.charts.push_back(ReadChart(chart));
  return table;
}

}  // namespace cupel
