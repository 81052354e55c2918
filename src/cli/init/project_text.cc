#include "cli/init/project_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/embedded_file.h"
#include "base/json.h"
#include "base/text.h"
#include "project/json_schema.h"

namespace cupel {
std::vector<EmbeddedFile> TemplateFiles();
}  // namespace cupel
#include "cli/init/yaml_text.h"

namespace cupel::cli {
namespace {

std::string BronzeText(const FileGroup& group) {
  std::string text =
      SchemaLine("bronze") + "# Bronze keeps every file once, as it arrived.\n\nfrom:";
  for (const std::string& pattern : group.patterns) {
    text += (group.patterns.size() > 1 ? "\n  - " : " ") + Scalar(pattern);
  }
  text +=
      "\n\n# When a file is exported again, its rows replace the old ones. If each export under "
      "the\n"
      "# same name holds only new rows, write `append`.\non_republish: supersede\n";
  if (group.nested || !group.doubts.empty()) text += "\nread:\n";
  if (group.nested) text += "  nested: typed  # Objects become structs, and arrays lists.\n";
  if (group.doubts.empty()) return text;
  text +=
      "  # These columns stay text, so that none is misread. Decide, and take them off "
      "the list.\n";
  std::vector<std::string> settings;
  for (const bronze::Doubt& doubt : group.doubts) {
    if (HasName(settings, doubt.setting)) continue;
    text += fmt::format("  # {}\n", settings.emplace_back(doubt.setting));
  }
  text += "  types:\n";
  for (const bronze::Doubt& doubt : group.doubts) {
    text += fmt::format("    {}: TEXT  {}\n", Scalar(doubt.column), Comment(doubt.example));
  }
  return text;
}

std::vector<std::string> SelectLines(const Proposal& proposal) {
  std::vector<std::string> lines;
  size_t width = 0;
  for (const Proposal::Column& column : proposal.columns) {
    std::string& line = lines.emplace_back(column.expression);
    if (line != column.sql_name) line += " AS " + column.sql_name;
    if (lines.size() < proposal.columns.size()) line += ",";
    constexpr size_t kWidest = 60;
    if (line.size() <= kWidest) width = std::max(width, line.size());
  }
  for (size_t i = 0; i < lines.size(); ++i) {
    const Type& type = proposal.columns[i].type;
    lines[i] =
        fmt::format("{:{}}  -- {}", lines[i], width, type.nested() ? "nested" : TypeName(type));
  }
  return lines;
}

std::string UniqueText(const Proposal& proposal) {
  if (proposal.key.columns.empty()) {
    return "# No column tells these rows apart. Name a key to have duplicates dropped:\n"
           "# unique: {key: [a_column]}\n";
  }
  const int64_t conflicts = proposal.key.conflicts;
  return fmt::format(
      "unique:\n  key: {}  # drops {} today{}\n"
      "  keep: last  # A later row replaces an earlier one. With `first`, it is dropped.\n",
      List(proposal.key.columns), Counted(proposal.key.duplicates, "duplicate"),
      conflicts == 0 ? "" : fmt::format(", {} with other values", FormatCount(conflicts)));
}

std::string RulesText(const Proposal& proposal) {
  std::string text =
      "# `when` names the bad case. `then: flag` keeps the row and marks it in dq_flags; the "
      "other\n"
      "# outcomes are quarantine, drop, fix and fail. `cupel plan` shows what an edit would do.\n";
  if (proposal.rules.empty()) {
    return text + "# rules:\n#   - {name: negative_amount, when: amount < 0, then: quarantine}\n";
  }
  text += "rules:\n";
  for (const Proposal::Rule& rule : proposal.rules) {
    text += fmt::format("  - name: {}  # catches {} today\n    when: {}\n    then: {}\n", rule.name,
                        Counted(rule.matches, "row"), Scalar(rule.when), rule.then);
  }
  return text;
}

std::string SilverText(const FileGroup& group, const Proposal& proposal) {
  return fmt::format(
      "{}# Silver holds the rows that pass these rules. `cupel ledger` accounts for the others.\n"
      "# The counts are of the {} that the files held when this was written.\n\n"
      "from: bronze.{}\nselect: {}\n{}\n{}",
      SchemaLine("silver"), Counted(proposal.rows, "row"), group.name, Block(SelectLines(proposal)),
      UniqueText(proposal), RulesText(proposal));
}

std::string ChildText(const FileGroup& group, const Proposal::Child& child) {
  std::vector<std::string> lines = child.select;
  for (size_t i = 0; i + 1 < lines.size(); ++i) lines[i] += ",";
  return fmt::format(
      "{}# One row for each element of the list, with its place in `_item`. Rules and a key may\n"
      "# follow, as in any silver table.\n\nfrom: silver.{}\nexplode: {}\nselect: {}",
      SchemaLine("silver"), group.name, Scalar(child.explode), Block(lines));
}

std::string GoldText(const FileGroup& group, const Proposal::Summary& summary) {
  std::vector<std::string> lines = {"SELECT"};
  for (const std::string& item : summary.select) lines.push_back("  " + item + ",");
  lines.back().pop_back();
  lines.push_back("FROM silver." + group.name);
  lines.emplace_back("GROUP BY ALL");
  return fmt::format(
      "{}# A gold table answers one question.\n\nquestion: {}\nsql: {}footnotes:\n"
      "  - Flagged rows are counted, and quarantined rows are not.\n",
      SchemaLine("gold"), Scalar(summary.question), Block(lines));
}

}  // namespace

ProjectFiles FrameFiles(const std::string& name) {
  ProjectFiles files = {
      {"cupel.yml", fmt::format("{}name: {}\nsubfolders: true  # Tables may be sorted into "
                                "folders, as in silver/crm/.\n\n# The defaults:\n"
                                "# warehouse: warehouse           # or s3://bucket/prefix\n"
                                "# catalog: warehouse/catalog.db  # or postgresql://…\n"
                                "# formats: [iceberg, delta]\n",
                                SchemaLine("cupel"), Scalar(name))},
      {".gitignore", "warehouse/\n"}};
  for (const EmbeddedFile& file : JsonSchemaFiles()) {
    files[fmt::format("{}/{}", kSchemaFolder, file.path)] = file.bytes;
  }
  return files;
}

ProjectFiles SampleFiles() {
  ProjectFiles files;
  for (const auto& [path, bytes] : TemplateFiles()) {
    std::string& text = files[std::string(path)];
    if (path.ends_with(".yml")) text = SchemaLine(path.substr(0, path.find('/')));
    text += bytes;
  }
  return files;
}

ProjectFiles TableFiles(const FileGroup& group, const Proposal& proposal) {
  ProjectFiles files = {{fmt::format("bronze/{}.yml", group.name), BronzeText(group)},
                        {fmt::format("silver/{}.yml", group.name), SilverText(group, proposal)},
                        {fmt::format("gold/{}_{}.yml", group.name, proposal.summary.name),
                         GoldText(group, proposal.summary)}};
  for (const Proposal::Child& child : proposal.children) {
    files[fmt::format("silver/{}.yml", child.name)] = ChildText(group, child);
  }
  return files;
}

}  // namespace cupel::cli
