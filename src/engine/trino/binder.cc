#include "engine/trino/binder.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "engine/trino/expressions.h"
#include "engine/trino/native_sql.h"
#include "sql/edits.h"

namespace cupel::trino {
namespace {

// The members that follow the twin in the form that kNativeMember describes.
std::string ColumnMembers(const std::string& native) {
  std::string members;
  int count = 0;
  ReplaceColumns(native, [&](const std::vector<std::string>& parts) {
    members += fmt::format(", c{} := ", ++count);
    for (const std::string& part : parts)
      members += (&part == parts.data() ? "" : ".") + QuoteName(part);
    return "";
  });
  return members;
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
  sql::TextEdits edits(sql::Trimmed(sql));
  const sql::Tokens& tokens = edits.tokens();
  for (size_t i = 0; i + 3 < tokens.size(); ++i) {
    if (!tokens[i + 1].Is("(") || tokens[i + 2].kind != sql::Token::Kind::kString) continue;
    const std::string& native = tokens[i + 2].text;
    if (tokens[i].Is("cupel_native_query") && tokens[i + 3].Is(")")) {
      edits.Replace({i, i + 3}, AddNativeQuery(native));
    } else if (tokens[i].Is("cupel_native") && tokens[i + 3].Is(",")) {
      const size_t close = sql::ClosingBracket(tokens, i + 1);
      if (close == tokens.size()) break;  // DuckDB will say what is wrong.
      edits.Replace({i, i + 3}, fmt::format("struct_extract(struct_pack({} := {}, twin := (",
                                            kNativeMember, QuoteText(native)));
      edits.Replace({close, close}, fmt::format("){}), 'twin')", ColumnMembers(native)));
    }
  }
  return edits.Text();
}

Translation Binder::Translate(const std::string& sql) {
  return TranslatePlan(bound::Bind(session_, sql), session_,
                       [this](const std::string& table) { return SourceOf(table); });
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
