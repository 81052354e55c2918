#include "engine/trino/binder.h"

#include <fmt/format.h>

#include "base/ids.h"
#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/trino/expressions.h"
#include "engine/trino/native_sql.h"
#include "sql/sql_tree.h"

namespace cupel::trino {
namespace {

Json ReadPlan(std::string text) {
  // DuckDB writes these three bare, which is not JSON.
  for (const auto& [bare, spelled] :
       {std::pair{"Infinity", "inf"}, {"-Infinity", "-inf"}, {"NaN", "nan"}}) {
    text = ReplaceAll(text, fmt::format(R"("value":{})", bare),
                      fmt::format(R"("value":"{}")", spelled));
  }
  Json result = Json::parse(text);
  if (result.value("error", false))
    throw Error(ErrorKind::kSql, duck::TextOf(result, "error_message"));
  return std::move(result.at("plans").at(0));
}

std::string FirstArgument(const Json& call) {
  return call.at("children").at(0).at("value").at("value");
}

// The form that kNativeMember describes.
Json PackNative(duck::Session& session, const Json& call) {
  const std::string text = FirstArgument(call);
  std::string members = fmt::format("{} := {}, twin := 0", kNativeMember, QuoteText(text));
  int count = 0;
  ReplaceColumns(text, [&](const std::vector<std::string>& parts) {
    members += fmt::format(", c{} := ", ++count);
    for (const std::string& part : parts)
      members += (&part == parts.data() ? "" : ".") + QuoteName(part);
    return "";
  });
  Json packed =
      duck::ParseExpression(session, "struct_extract(struct_pack(" + members + "), 'twin')");
  Json& twin = packed["children"][0]["children"][1];
  twin = call.at("children").at(1);
  twin["alias"] = "twin";
  packed["alias"] = duck::TextOf(call, "alias");
  return packed;
}

}  // namespace

std::string SelectNoRows(const std::vector<duck::ColumnType>& columns) {
  std::vector<std::string> list;
  list.reserve(columns.size());
  for (const auto& [column, type] : columns) {
    list.push_back(fmt::format("CAST(NULL AS {}) AS {}", type, QuoteName(column)));
  }
  return fmt::format("SELECT {} WHERE false", Join(list, ", "));
}

Binder::Binder(duck::Session& session, DescribeNative describe)
    : session_(session), describe_(std::move(describe)) {
  session_.Execute("CREATE MACRO " + database_.name() + ".cupel_native(text, twin) AS twin");
}

std::string Binder::AddStandIn(const std::vector<duck::ColumnType>& columns,
                               std::function<Source()> stage) {
  const std::string name = fmt::format("cupel_rows_{}", stand_ins_.size() + 1);
  session_.Execute(fmt::format("CREATE TABLE {} AS {}", name, SelectNoRows(columns)));
  stand_ins_[name].stage = std::move(stage);
  return database_.name() + ".main." + name;
}

void Binder::Show(const Relations& inputs) {
  std::map<TableName, std::string> views;
  for (const auto& [name, relation] : inputs) views[name] = "SELECT * FROM " + relation + " AS t";
  database_.Show(views);
  bound_ = inputs;
}

std::string Binder::Bindable(const std::string& sql) {
  if (sql.find("cupel_native") == std::string::npos) return sql;
  Json tree = duck::ParseQuery(session_, sql);
  ReplaceNative(tree);
  return duck::PrintQuery(session_, tree);
}

Translation Binder::Translate(const std::string& sql) {
  const Rows plan = session_.Query("SELECT json_serialize_plan(?::VARCHAR)::VARCHAR", {sql});
  return TranslatePlan(ReadPlan(plan.Text(0, 0)), session_,
                       [this](const std::string& table) { return SourceOf(table); });
}

void Binder::ReplaceNative(Json& tree) {
  if (!tree.is_structured()) return;
  for (Json& child : tree) ReplaceNative(child);
  if (duck::TextOf(tree, "function_name") == "cupel_native") {
    tree = PackNative(session_, tree);
  } else if (duck::TextOf(tree, "type") == "TABLE_FUNCTION" &&
             duck::TextOf(tree.at("function"), "function_name") == "cupel_native_query") {
    const std::string alias = duck::TextOf(tree, "alias");
    tree = duck::ParseQuery(
        session_, "FROM " + AddNativeQuery(FirstArgument(tree["function"])))["from_table"];
    tree["alias"] = alias;
  }
}

std::string Binder::AddNativeQuery(const std::string& query) {
  const std::string resolved =
      ReplaceTables(query, [&](const TableName& table) -> std::optional<std::string> {
        const auto relation = bound_.find(table);
        if (relation == bound_.end()) {
          // Trino would look it up for itself, and find it as it was before this run.
          if (table.layer() == Layer::kOther) return std::nullopt;
          throw Error(
              ErrorKind::kSql,
              fmt::format("the Trino query reads {}, which the DuckDB query does not",
                          table.ToString()),
              "the order of tables comes from the DuckDB query, so both must read the same ones");
        }
        const std::string sql = Bindable("SELECT * FROM " + relation->second + " AS t");
        const Translation rows = Translate(sql);
        std::vector<std::string> list;
        for (const duck::ColumnType& column : session_.Describe(sql)) {
          list.push_back(rows.columns.at(list.size()).sql + " AS " + QuoteName(column.name));
        }
        return "(" + rows.Select(Join(list, ", ")) + ")";
      });
  const std::vector<duck::ColumnType> columns = describe_(resolved);
  Source source;
  for (size_t i = 0; i < columns.size(); ++i) source.columns.push_back(fmt::format("n{}", i));
  source.from = fmt::format("({}) AS t ({})", resolved, Join(source.columns, ", "));
  return AddStandIn(columns, [source] { return source; });
}

Source Binder::SourceOf(const std::string& table) {
  const auto found = stand_ins_.find(table);
  if (found == stand_ins_.end()) throw NoTranslation("the local table " + table);
  StandIn& stand_in = found->second;
  if (!stand_in.source) stand_in.source = stand_in.stage();
  return *stand_in.source;
}

}  // namespace cupel::trino
