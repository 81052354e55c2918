#include "query/read/binder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/scan_sql.h"
#include "query/read/confinement.h"
#include "query/read/filter.h"
#include "sql/json_members.h"
#include "sql/sql_tree.h"
#include "storage/location.h"
#include "table/json_columns.h"

namespace cupel::sql {
namespace {

constexpr size_t kMostParsed = 128;
constexpr size_t kLongestKept = 16'384;

bool IsTarget(const Mention& mention) {
  return mention.name.size() == 3 && mention.name[0] == kTargetCatalog;
}

}  // namespace

// One query on its way through Bind.
class Binder::Binding {
 public:
  Binding(Binder& binder, const ParsedQuery& query, Scope& scope)
      : binder_(binder),
        query_(query),
        scope_(scope),
        params_(ParamValues(query, scope.params)),
        sources_(binder.lakehouse_, binder.default_schema_, scope.pinned) {}

  BoundQuery Run() {
    if (confined()) {
      CheckConfined(query_);
      for (const Mention& mention : query_.mentions) {
        binder_.confinement_->authorize(sources_.Guarded(mention));
      }
    } else {
      ReachFiles();
    }
    // These may be queries themselves, and so come before any view is defined.
    std::vector<std::optional<Source>> sources;
    for (const Mention& mention : query_.mentions) sources.push_back(Open(mention));
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i]) Replace(query_.mentions[i], *sources[i]);
    }
    std::string sql = WithJsonFields(EditedText());
    if (confined() && !views_.empty()) CheckAgain(sql);
    return {.sql = std::move(sql), .params = params_, .nests = params_.empty() && query_.tree};
  }

 private:
  struct Edit {
    size_t last = 0;  // The last token that it replaces.
    std::string text;
  };

  bool confined() const { return binder_.confinement_ != nullptr; }
  duck::Session& session() const { return binder_.session_; }

  // Lets DuckDB's own readers find what the query may ask of them.
  void ReachFiles() {
    for (const Token& token : query_.tokens) {
      if (token.kind != Token::Kind::kString && token.kind != Token::Kind::kQuotedName) continue;
      if (IsS3(token.text) || IsHttp(token.text)) {
        session().instance().Reach(token.text);
      } else if (!binder_.searches_project_ && token.text.find('.') != std::string::npos) {
        session().Execute("SET file_search_path = " + QuoteText(binder_.lakehouse_.project().root));
        binder_.searches_project_ = true;
      }
    }
  }

  // Whether a name that the catalog lacks is DuckDB's to find: a file, or a table of its own.
  bool IsLeftToEngine(const Mention& mention) {
    if (confined() || sources_.Exists(mention)) return false;
    if (!query_.tree) return !sources_.KnowsSchema(mention);
    const std::string& first = mention.name.front();
    if (mention.name.size() == 1) {
      return first.find_first_of("./") != std::string::npos || binder_.IsEngineTable(first);
    }
    return HasName({"temp", "system", "memory", "pg_catalog"}, first) ||
           (!sources_.KnowsSchema(mention) &&
            HasName({"csv", "tsv", "json", "jsonl", "parquet"}, mention.name.back()));
  }

  std::optional<Source> Open(const Mention& mention) {
    if (!scope_.target.empty() && IsTarget(mention)) return Source{.sql = scope_.target};
    std::optional<Moment> moment;
    if (mention.travel) moment = binder_.Compute(*mention.travel, scope_);
    if (mention.location) {
      return sources_.OpenLocation(mention.name[0], binder_.Compute(*mention.location, scope_),
                                   moment);
    }
    if (!moment && IsLeftToEngine(mention)) return std::nullopt;
    return sources_.Open(mention, moment, !confined());
  }

  std::string Relation(const Source& source, const Predicate& filter, int64_t& files_read) {
    const Scan scan = source.plan(filter);
    if (confined()) CheckOwnFiles(*source.table, scan);
    files_read += std::ssize(scan.tasks);
    scope_.result.files_total += scan.files_total;
    return duck::ScanSql(session(), scan);
  }

  // What stands after FROM in place of the mention.
  std::string From(const Mention& mention, const Source& source) {
    int64_t& files_read = scope_.result.files_read;
    if (confined() && source.current) {
      const auto whole = [&] { return Relation(source, {}, files_read); };
      if (const std::optional<std::string> copy = binder_.views_.Copy(*source.table, whole)) {
        return QuoteName(views_.emplace_back(*copy));
      }
    }
    const std::string relation =
        source.plan
            ? Relation(source, MatchingRows(session(), mention, source.schema, params_), files_read)
            : source.sql;
    if (!confined() && !mention.in_select_list) return relation;
    const std::string written =
        mention.name.size() > 1 ? Join(mention.name, ".") : "." + mention.name[0];
    std::string name = written;
    for (int i = 2; HasName(views_, name); ++i) name = fmt::format("{}${}", written, i);
    binder_.views_.Define(name, relation);
    return QuoteName(views_.emplace_back(name));
  }

  void Replace(const Mention& mention, const Source& source) {
    std::vector<TableName>& tables = scope_.result.tables;
    if (!source.name.name.empty() && std::ranges::count(tables, source.name) == 0) {
      tables.push_back(source.name);
    }
    if (source.table) std::ranges::copy(JsonColumns(*source.table), std::back_inserter(json_));

    std::string text = From(mention, source);
    if (mention.alias.empty()) text += " AS " + QuoteName(ShortenColumns(mention));
    // These statements take a table's name, or a query, but not what stands after FROM.
    size_t first = mention.first;
    const Token& before = query_.tokens[first - 1];
    if (before.Is("TABLE")) --first;
    if (before.Is("COPY")) text = "(FROM " + text + ")";
    if (HasName({"TABLE", "DESCRIBE", "DESC", "SHOW", "SUMMARIZE"}, before.text)) {
      text = "FROM " + text;
    }
    edits_[first] = {.last = mention.last, .text = std::move(text)};
  }

  // Gives the alias for a table that has none, and makes its schema.table.column use it.
  std::string ShortenColumns(const Mention& mention) {
    std::string alias = mention.name.back();
    if (mention.name.size() < 2) return alias;
    const std::string& schema = mention.name.end()[-2];
    const bool shared = std::ranges::any_of(query_.mentions, [&](const Mention& other) {
      return SameName(other.Qualifier(), mention.name.back()) && other.name.size() > 1 &&
             !SameName(other.name.end()[-2], schema);
    });
    const Tokens& tokens = query_.tokens;
    for (const size_t first : query_.long_columns) {
      const size_t at = mention.name.size() > 2 && SameName(tokens[first].text, mention.name[0])
                            ? first + 2
                            : first;
      if (!SameName(tokens[at].text, schema) ||
          !SameName(tokens[at + 2].text, mention.name.back())) {
        continue;
      }
      if (shared) alias = schema + "." + mention.name.back();
      edits_[first] = {.last = at + 2, .text = QuoteName(alias)};
    }
    return alias;
  }

  std::string EditedText() const {
    std::string text;
    size_t copied = 0;
    for (const auto& [first, edit] : edits_) {
      text.append(query_.text, copied, query_.tokens[first].begin - copied);
      text += " " + edit.text + " ";
      copied = query_.tokens[edit.last].end;
    }
    return text.append(query_.text, copied);
  }

  std::string WithJsonFields(std::string sql) const {
    const auto reads_member = [&](const Token& name, const Token& next) {
      return next.Is(".") && HasName(json_, name.text);
    };
    if (json_.empty() || !query_.tree ||
        std::ranges::adjacent_find(query_.tokens, reads_member) == query_.tokens.end()) {
      return sql;
    }
    Json tree = duck::ParseQuery(session(), sql);
    return ReadJsonFields(tree, json_) ? duck::PrintQuery(session(), tree) : sql;
  }

  // So that safety does not rest on our tokens being DuckDB's: what is about to run must itself
  // read nothing but the views made for it.
  void CheckAgain(const std::string& sql) {
    Params numbered;
    for (size_t i = 1; i <= params_.size(); ++i) numbered[std::to_string(i)].type = "VARCHAR";
    CheckConfined(*binder_.Parse(sql, numbered), views_);
  }

  Binder& binder_;
  const ParsedQuery& query_;
  Scope& scope_;
  std::vector<Rows::Cell> params_;
  Sources sources_;
  std::map<size_t, Edit> edits_;  // By the first token that each replaces.
  std::vector<std::string> views_;
  std::vector<std::string> json_;
};

Binder::Binder(Lakehouse& lakehouse, duck::Session& session, const Confinement* confinement)
    : lakehouse_(lakehouse), session_(session), confinement_(confinement), views_(session) {}

std::shared_ptr<const ParsedQuery> Binder::Parse(const std::string& sql, const Params& params) {
  std::string key;
  for (const auto& [name, param] : params) key += QuoteName(name) + QuoteText(param.type);
  key += "\n" + sql;
  if (const auto known = parsed_.find(key); known != parsed_.end()) return known->second;
  auto query = std::make_shared<const ParsedQuery>(ParseUserSql(session_, sql, params));
  if (parsed_.size() >= kMostParsed) parsed_.clear();
  if (key.size() <= kLongestKept) parsed_[key] = query;
  return query;
}

BoundQuery Binder::Bind(const std::string& sql, Scope& scope) {
  // The tree of a long VALUES list takes longer to make than its rows.
  if (confinement_ == nullptr && IsSelfContained(sql)) return {.sql = sql};
  const std::shared_ptr<const ParsedQuery> query = Parse(sql, scope.params);
  return Binding(*this, *query, scope).Run();
}

std::string Binder::Compute(const std::string& expression, Scope& scope) {
  const Tokens tokens = Tokenize(expression);
  const bool literal = tokens.size() == 1 && (tokens[0].kind == Token::Kind::kString ||
                                              tokens[0].kind == Token::Kind::kNumber);
  if (literal) return tokens[0].text;
  const BoundQuery query = Bind(fmt::format("SELECT CAST(({}\n) AS VARCHAR)", expression), scope);
  const Rows rows = session_.Query(query.sql, query.params, 1);
  if (rows.empty() || !rows.cells[0][0]) {
    throw Error(ErrorKind::kSql,
                fmt::format("{} is NULL, where a value is needed", Trim(expression)));
  }
  return rows.Text(0, 0);
}

Moment Binder::Compute(const Travel& travel, Scope& scope) {
  const std::string expression = travel.unit == "timestamp"
                                     ? fmt::format("CAST(({}\n) AS TIMESTAMPTZ)", travel.expression)
                                     : travel.expression;
  return {.unit = travel.unit, .value = Compute(expression, scope)};
}

bool Binder::IsEngineTable(const std::string& name) {
  try {
    session_.Describe("FROM " + QuoteName(name));
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSql) throw;
    return false;
  }
}

std::vector<Rows::Cell> ParamValues(const ParsedQuery& query, const Params& params) {
  std::vector<Rows::Cell> values;
  for (const std::string& name : query.params) values.push_back(params.at(name).value);
  return values;
}

}  // namespace cupel::sql
