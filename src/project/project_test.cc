#include "project/project.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/scratch_folder.h"
#include "base/text.h"

namespace cupel {
namespace {

class ProjectTest : public testing::Test {
 protected:
  ProjectTest() { Write("cupel.yml", "name: shop\n"); }

  void Write(const std::string& file, const std::string& bytes) const {
    const std::filesystem::path path = root() / file;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
  }
  std::filesystem::path root() const { return scratch_.path() + R"(/l'été [2026] "a" *?)"; }
  Project Load(const std::map<std::string, std::string>& vars = {}) const {
    return LoadProject(root().string(), vars);
  }
  DerivedTable Silver(const std::string& yaml) const {
    Write("silver/t.yml", yaml);
    return Load().derived.at(0);
  }
  // "message | hint"
  std::string Refusal() const {
    try {
      Load();
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kProject);
      return error.what() + (" | " + error.hint());
    }
    return "it loaded";
  }

 private:
  ScratchFolder scratch_;
};

TEST_F(ProjectTest, OnlyTheNameIsRequired) {
  const Project project = Load();
  EXPECT_EQ(project.warehouse, project.root + "/warehouse");
  EXPECT_EQ(project.catalog, project.root + "/warehouse/catalog.db");
  EXPECT_TRUE(project.delta);
  EXPECT_FALSE(project.use_trino);
}

struct Mistake {
  std::string file;
  std::string text;
  int line;
  std::string says;
  std::string advises;
};

TEST_F(ProjectTest, AMistakeIsNamedWithItsLineAndTheLikelyFix) {
  const std::string rule = "from: a\nrules:\n  - name: r\n    when: x\n";
  const std::vector<Mistake> mistakes = {
      {"cupel.yml", "name: a\nwarehose: w", 2, "unknown key \"warehose\"", "\"warehouse\"?"},
      {"cupel.yml", "description: a", 1, "\"name\" is missing", "add `name:"},
      {"cupel.yml", "name: a\nname: b", 2, "duplicate key", "also on line 1"},
      {"cupel.yml", "name: a\nvars:\n\tb: c", 3, "invalid YAML", "spaces, not tabs"},
      {"cupel.yml", "name: a\nformats: [iceberg, dleta]", 2, "iceberg, delta", "\"delta\"?"},
      {"cupel.yml", "name: a\nengine: trino", 2, "address is missing", "engine: {trino:"},
      {"cupel.yml", "name: a\nalerts:\n  quarantine_rate: 5", 3, "from 0 to 1", "0.05 or 5%"},
      {"cupel.yml", "name: a\nvars:\n  x: ${y}\n  y: ${x}", 3, "defined by itself", ""},
      {"cupel.yml", "name: ${env.CUPEL_NEVER_SET}", 1, "is not set", "export CUPEL_NEVER_SET="},
      {"cupel.yml", "name: a\n---\nname: b", 3, "second document", "remove the `---`"},
      {"cupel.yml", "```yaml\nname: a\n```", 1, "invalid YAML", "remove the ``` of line 1"},
      {"cupel.yml", "name:\u00A0a\nvars: {}", 2, "invalid YAML", "line 1 has a no-break space"},
      {"bronze/t.yml", "from: *.csv", 1, "invalid YAML", "needs quotes"},
      {"bronze/t.yml", "from: ${folder}/a.csv", 1, "\"folder\" has no value", "--var folder="},
      {"bronze/t.yml", "from: stream.clicks", 1, "no stream", "streams/clicks.yml"},
      {"bronze/t.yml", "from: a\nread:\n  skip: -1", 3, "0 or more", ""},
      {"bronze/t.sql", "SELECT 1", 1, ".yml files only", "belongs in silver/"},
      {"silver/t.yml", "from: landing/*.csv", 1, "one table", "a table in bronze/"},
      {"silver/t.yml", "from: a\nsql: SELECT 1", 1, "does not go with", "either `sql:`"},
      {"silver/t.yml", rule + "    then: quarentine", 5, "one of", "\"quarantine\"?"},
      {"silver/t.yml", rule + "    then: fix", 3, "sets nothing", "add `set:"},
      {"silver/t.yml", rule, 3, "\"then\" is missing", "add `then:"},
      {"silver/t.yml", "from: a\nrules:\n  - {name: r, when: f(a, b), then: drop}", 3,
       "unknown key", "in double quotes"},
      {"silver/t.yml", "from: a\nhistory: true", 2, "needs a key", "add `unique:"},
      {"silver/t.yml", "from: a\nunique: [id, ID]", 2, "named twice", "remove one"},
      {"gold/t.yml", "question: Why?", 1, "\"sql\" is missing", "gold/t.sql"},
      {"gold/t.yml", "sql: SELECT 1\nchart: lien", 2, "one of", "\"line\"?"},
      {"gold/t.yml", "sql: SELECT 1\nfootnotes:\n  - Note: this", 3, "must be text", "quotes"},
      {"endpoints/e.yml", "sql: SELECT 1\ntimeout: soon", 2, "length of time", ""},
  };
  for (const Mistake& mistake : mistakes) {
    SCOPED_TRACE(mistake.text);
    Write(mistake.file, mistake.text);
    const std::string refusal = Refusal();
    EXPECT_TRUE(refusal.starts_with(mistake.file + ":" + std::to_string(mistake.line) + ": "))
        << refusal;
    EXPECT_LT(refusal.find(mistake.says), refusal.find(" | ")) << refusal;
    EXPECT_NE(refusal.find(mistake.advises, refusal.find(" | ")), std::string::npos) << refusal;
    std::filesystem::remove(root() / mistake.file);
    Write("cupel.yml", "name: shop\n");
  }
}

TEST_F(ProjectTest, EveryWayOfSavingReadsTheSame) {
  const std::string text = "from: a\nselect: |\n  x,\n  y\nunique: [x]\n";
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : ReplaceAll(text, "\n", "\r\n")) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& bytes : {text, "\uFEFF" + text, ReplaceAll(text, "\n", "\r\n"),
                                   ReplaceAll(text, "\n", "\r"), "---\n" + text, little, big}) {
    const DerivedTable table = Silver(bytes);
    EXPECT_EQ(table.select.value_or(UserSql{}).text, "x,\ny");
    EXPECT_EQ(table.unique.value_or(Unique{}).key, std::vector<std::string>{"x"});
  }
  Write("silver/t.yml", "from: caf\xE9\n");
  EXPECT_EQ(Refusal(), "silver/t.yml: is not UTF-8 text | save it as UTF-8");
}

TEST_F(ProjectTest, AVariableIsAValueAndNeverStructure) {
  Write("cupel.yml", "name: shop\nvars: {folder: in, files: '${folder}/*.csv'}");
  Write("bronze/t.yml", "from: [${files}]\ndescription: $${kept} ${missing:-fallback}");
  const Project project = Load({{"folder", "a, b: [c]\nread: d"}, {"unused", "1"}});
  ASSERT_EQ(project.bronze.at(0).from.size(), 1);
  EXPECT_EQ(std::get<FileSource>(project.bronze[0].from[0]).pattern, "a, b: [c]\nread: d/*.csv");
  EXPECT_EQ(project.bronze[0].description, "${kept} fallback");
  ASSERT_EQ(project.warnings.size(), 1);
  EXPECT_TRUE(project.warnings[0].starts_with("--var unused has no effect"));
}

TEST_F(ProjectTest, AMessageShowsASecretsNameAndNotItsValue) {
  Write("cupel.yml", "name: shop\nvars: {secret: hunter2}\nengine: ${secret}");
  EXPECT_NE(Refusal().find("not \"${secret}\""), std::string::npos) << Refusal();
}

TEST_F(ProjectTest, CommasInsideBracketsStayInTheirTerm) {
  const DerivedTable table =
      Silver("from: a\npartition_by: [bucket(16, id), day(at)]\noptional: {fee: DECIMAL(10, 2)}");
  ASSERT_EQ(table.partition_by.size(), 2);
  EXPECT_EQ(table.partition_by[0].transform.width, 16);
  EXPECT_EQ(table.optional_columns.at(0).second, "DECIMAL(10, 2)");
}

TEST_F(ProjectTest, FilesOfEditorsAreNotDefinitions) {
  Write("gold/.t.yml", "[");
  Write("gold/#t.yml", "[");
  Write("gold/t.yml.bak", "[");
  Write("gold/T.sql", "SELECT 1;\n");
  const Project project = Load();
  ASSERT_EQ(project.derived.size(), 1);
  EXPECT_EQ(project.derived[0].name.ToString(), "gold.t");
  EXPECT_EQ(project.derived[0].sql.value_or(UserSql{}).text, "SELECT 1");
}

TEST_F(ProjectTest, HugeAndDeepFilesAreRefused) {
  std::string aliases = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) {
    const std::string before = "*a" + std::to_string(i - 1);
    aliases += "a" + std::to_string(i) + ": &a" + std::to_string(i);
    aliases.append(" [").append(before).append(", ").append(before).append("]\n");
  }
  Write("cupel.yml", aliases);
  EXPECT_NE(Refusal().find("too large"), std::string::npos);
  std::string doubling = "name: t\nvars:\n  a0: xx\n";
  std::string chain = "name: t\nvars:\n  a999: xx\n";
  for (int i = 1; i < 40; ++i) doubling += fmt::format("  a{0}: ${{a{1}}}${{a{1}}}\n", i, i - 1);
  for (int i = 0; i < 999; ++i) chain += fmt::format("  a{}: ${{a{}}}\n", i, i + 1);
  Write("cupel.yml", doubling);
  EXPECT_NE(Refusal().find("variables make the project too large"), std::string::npos);
  Write("cupel.yml", chain);
  EXPECT_NE(Refusal().find("more than 100 deep"), std::string::npos);
  Write("cupel.yml", "name: " + std::string(1000, '['));
  EXPECT_TRUE(Refusal().starts_with("cupel.yml:1: ")) << Refusal();
}

}  // namespace
}  // namespace cupel
