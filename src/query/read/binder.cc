#include "query/read/binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/types.h"
#include "query/read/confinement.h"
#include "query/read/filter.h"
#include "query/read/restricted.h"
#include "sql/edits.h"
#include "sql/functions.h"
#include "sql/members.h"
#include "storage/location.h"
#include "table/json_columns.h"

namespace cupel::sql {
namespace {

constexpr size_t kMostParsed = 128;
constexpr size_t kLongestKept = 16'384;

bool IsTarget(const Mention& mention) {
  return mention.name.size() == 3 && mention.name[0] == kTargetCatalog;
}

bool NamesFile(const Mention& mention) {
  return mention.name.size() == 1
             ? mention.name[0].find_first_of("./") != std::string::npos
             : HasName({"csv", "tsv", "json", "jsonl", "parquet"}, mention.name.back());
}

bool HasCondition(const Tokens& tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) {
    return token.Is("WHERE") || token.Is("ON") || token.Is("HAVING");
  });
}

// Whether a token names a pipe or a device, whose bytes can be read only once.
bool IsStream(const Token& token) {
  std::error_code ignored;
  return token.text.starts_with("/dev/") || std::filesystem::is_other(token.text, ignored);
}

std::vector<duck::ColumnType> ColumnsOf(const Schema& schema) {
  std::vector<duck::ColumnType> columns;
  columns.reserve(schema.fields.size());
  for (const Field& field : schema.fields)
    columns.push_back({field.name, duck::SqlType(field.type)});
  return columns;
}

std::vector<Rows::Cell> ParamValues(const ParsedQuery& query, const Params& params) {
  std::vector<Rows::Cell> values;
  values.reserve(query.params.size());
  for (const std::string& name : query.params) values.push_back(params.at(name).value);
  return values;
}

}  // namespace

// One query on its way through Bind. To learn which files it needs, and which of its names are JSON
// members, it is first bound with an empty stand-in for each mention.
class Binder::Binding {
 public:
  Binding(Binder& binder, const ParsedQuery& query, Scope& scope)
      : binder_(binder),
        query_(query),
        scope_(scope),
        params_(ParamValues(query, scope.params)),
        sources_(binder.lakehouse_, binder.default_schema_, scope.pinned) {}

  BoundQuery Run() {
    OpenAll(nullptr);
    for (Part& part : parts_) {
      NoteTable(part.source);
      if (!part.source.plan) {
        part.from = Named(part, part.source.sql);
      } else if (confined() && part.source.current) {
        part.from = Copy(part.source);
      }
    }
    const auto prunable = [](const Part& part) {
      return part.from.empty() && !part.source.one_file;
    };
    Study(HasCondition(query_.tokens) && std::ranges::any_of(parts_, prunable));

    TextEdits edits(query_.text);
    for (Part& part : parts_) {
      if (part.from.empty()) part.from = Named(part, Relation(part.source, Matching(part)));
      Replace(*part.mention, part.from, edits);
    }
    if (lookalikes_) EditJsonMembers(*query_.tree, json_, *lookalikes_, edits);
    std::string sql = edits.Text();
    if (confined() && !views_.empty()) CheckAgain(sql);
    return {.sql = std::move(sql),
            .params = params_,
            .nests = params_.empty() && query_.tree,
            .param_names = query_.params};
  }

  TargetRows FindTargetRows(const Schema& schema, bool with_others) {
    OpenAll(&schema);
    const auto target =
        std::ranges::find_if(parts_, [](const Part& part) { return IsTarget(*part.mention); });
    if (target == parts_.end()) return {};
    Study(HasCondition(query_.tokens));
    TargetRows rows{.matching = Matching(*target)};
    if (with_others && plan_) {
      rows.others = PredicateOf(session(), *plan_, RowsLeftOut(*plan_, target->stand_in), schema);
    }
    return rows;
  }

 private:
  // A mention that is not left to DuckDB.
  struct Part {
    const Mention* mention = nullptr;
    Source source;
    TableName stand_in;
    std::string from;  // What stands after FROM in its place.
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
    if (mention.name.size() == 1) return NamesFile(mention) || binder_.IsEngineTable(first);
    return HasName({"temp", "system", "memory", "pg_catalog"}, first) ||
           (!sources_.KnowsSchema(mention) && NamesFile(mention));
  }

  // With `target`, the table under kTargetCatalog has those columns and no rows yet.
  void OpenAll(const Schema* target) {
    if (confined()) {
      CheckConfined(query_);
      for (const Mention& mention : query_.mentions) {
        restrictions_[&mention] = binder_.confinement_->authorize(sources_.Guarded(mention));
      }
    } else {
      ReachFiles();
    }
    // These may be queries themselves, and so come before any view or stand-in is defined.
    for (const Mention& mention : query_.mentions) {
      std::optional<Source> source =
          target != nullptr && IsTarget(mention) ? Source{.schema = *target} : Open(mention);
      if (!source) {
        if (NamesFile(mention)) files_.push_back(&mention);
        continue;
      }
      if (source->table) std::ranges::copy(JsonColumns(*source->table), std::back_inserter(json_));
      parts_.push_back({.mention = &mention, .source = *std::move(source)});
    }
  }

  std::optional<Source> Open(const Mention& mention) {
    if (!scope_.target.sql.empty() && IsTarget(mention)) return scope_.target;
    std::optional<Moment> moment;
    if (mention.travel) moment = binder_.Compute(*mention.travel, scope_);
    if (mention.location) {
      return sources_.OpenLocation(mention.name[0], binder_.Compute(*mention.location, scope_),
                                   moment);
    }
    if (!moment && IsLeftToEngine(mention)) return std::nullopt;
    if (!moment && scope_.snapshots != nullptr)
      moment = sources_.MomentOf(mention, *scope_.snapshots);
    Source source = sources_.Open(mention, moment, !confined());
    const Restriction& restriction = restrictions_[&mention];
    return restriction.empty() ? source : Restricted(source, restriction);
  }

  // Its files are neither pruned nor counted, as that would tell of the hidden values.
  Source Restricted(const Source& source, const Restriction& restriction) {
    const auto of_files = [](const syntax::Node& node) { return node.function() == "stats"; };
    if (syntax::Find(*query_.tree, of_files) != nullptr) {
      throw Error(ErrorKind::kDenied,
                  "stats() tells of all a table's rows, and the role may read only a part");
    }
    std::string relation = source.sql;
    if (source.plan) {
      const Scan scan = source.plan({});
      CheckOwnFiles(*source.table, scan);
      relation = duck::ScanSql(session(), scan);
    }
    return {.name = source.name,
            .table = source.table,
            .sql = RestrictedSql(source, relation, restriction, session())};
  }

  // Puts a stand-in for a file or a call that reads files. False if it cannot be looked into twice.
  bool StandInForFiles(const Mention& mention, const std::string& alias, TextEdits& edits) {
    for (size_t i = mention.first; i <= mention.last; ++i) {
      if (IsStream(query_.tokens.at(i))) return false;
    }
    const Span span = {mention.first, mention.last};
    const std::string name =
        binder_.stand_ins_.Next(session().Describe("FROM " + edits.Edited(span)));
    edits.Replace(span, mention.alias.empty() ? name + " AS " + QuoteName(alias) : name);
    return true;
  }

  // The query over stand-ins, with its parameters as literals. It is never run. Empty when it
  // cannot be made.
  std::optional<TextEdits> OverStandIns() {
    binder_.stand_ins_.Reset();
    TextEdits edits(query_.text);
    for (Part& part : parts_) {
      std::string from = part.from.empty() ? part.source.sql : part.from;
      if (!part.source.schema.fields.empty()) {
        from = views_.emplace_back(binder_.stand_ins_.Next(ColumnsOf(part.source.schema)));
        part.stand_in = {"main", from};
      }
      Replace(*part.mention, from, edits);
    }
    if (confined()) CheckAgain(edits.Text());
    for (size_t i = 0; i < query_.tokens.size(); ++i) {
      if (query_.tokens[i].kind != Token::Kind::kParam) continue;
      const Rows::Cell& value = params_.at(std::stoul(query_.tokens[i].text) - 1);
      if (value && value->find('\0') != std::string::npos) return std::nullopt;
      edits.Replace({i, i}, value ? QuoteText(*value) : "NULL");
    }
    for (const Mention& call : query_.calls) {
      if (call.name.empty() || !Has(Lower(call.name.back()), Trait::kReadsFiles) ||
          !StandInForFiles(call, call.name.back(), edits)) {
        return std::nullopt;
      }
    }
    for (const Mention* file : files_) {
      const std::string name = std::filesystem::path(Join(file->name, ".")).filename();
      if (!StandInForFiles(*file, name.substr(0, name.find('.')), edits)) return std::nullopt;
    }
    return edits;
  }

  // Finds the JSON members, and with `prune`, the rows that matter.
  void Study(bool prune) {
    if (!query_.tree) return;
    if (MayReadJsonMembers(query_.tokens, json_)) lookalikes_.emplace();
    if (!prune && !lookalikes_) return;
    try {
      std::optional<TextEdits> edits = OverStandIns();
      if (!edits) return;
      if (lookalikes_) lookalikes_ = FindLookalikes(session(), *query_.tree, json_, *edits);
      if (!prune) return;
      if (lookalikes_) EditJsonMembers(*query_.tree, json_, *lookalikes_, *edits);
      plan_ = bound::Bind(session(), edits->Text());
      tests_ = RowsThatMatter(*plan_);
    } catch (const Error& error) {
      // The query itself reports what is wrong with it.
      if (error.kind() != ErrorKind::kSql && error.kind() != ErrorKind::kData) throw;
    }
  }

  Predicate Matching(const Part& part) {
    const auto test = tests_.find(part.stand_in);
    if (!plan_ || test == tests_.end()) return {};
    return PredicateOf(session(), *plan_, test->second, part.source.schema);
  }

  std::string Relation(const Source& source, const Predicate& filter) {
    const Scan scan = source.plan(filter);
    if (confined()) CheckOwnFiles(*source.table, scan);
    scope_.result.files_read += std::ssize(scan.tasks);
    scope_.result.files_total += scan.files_total;
    return duck::ScanSql(session(), scan);
  }

  // Empty when the table is to be read from its files.
  std::string Copy(const Source& source) {
    const std::optional<std::string> copy =
        binder_.views_.Copy(*source.table, [&] { return Relation(source, {}); });
    return copy ? QuoteName(views_.emplace_back(*copy)) : "";
  }

  // The relation, or a view of it where its text must not show.
  std::string Named(const Part& part, const std::string& relation) {
    const Mention& mention = *part.mention;
    if (!confined() && !mention.in_select_list) return relation;
    const std::string written =
        mention.name.size() > 1 ? Join(mention.name, ".") : "." + mention.name[0];
    std::string name = written;
    for (int i = 2; HasName(views_, name); ++i) name = fmt::format("{}${}", written, i);
    binder_.views_.Define(name, relation);
    return QuoteName(views_.emplace_back(name));
  }

  void NoteTable(const Source& source) {
    if (source.table) scope_.result.snapshots[source.name] = CurrentSnapshotId(*source.table);
    std::vector<TableName>& tables = scope_.result.tables;
    if (!source.name.name.empty() && std::ranges::count(tables, source.name) == 0) {
      tables.push_back(source.name);
    }
  }

  void Replace(const Mention& mention, std::string text, TextEdits& edits) const {
    if (mention.alias.empty()) text += " AS " + QuoteName(ShortenColumns(mention, edits));
    // These statements take a table's name, or a query, but not what stands after FROM.
    size_t first = mention.first;
    const Token& before = query_.tokens[first - 1];
    if (before.Is("TABLE")) --first;
    if (before.Is("COPY")) text = "(FROM " + text + ")";
    if (HasName({"TABLE", "DESCRIBE", "DESC", "SHOW", "SUMMARIZE"}, before.text)) {
      text = "FROM " + text;
    }
    edits.Replace({first, mention.last}, std::move(text));
  }

  // Gives the alias for a table that has none, and makes its schema.table.column use it.
  std::string ShortenColumns(const Mention& mention, TextEdits& edits) const {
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
      edits.Replace({first, at + 2}, QuoteName(alias));
    }
    return alias;
  }

  // So that safety does not rest on our tokens being DuckDB's: what DuckDB is to bind must itself
  // read nothing but the views and stand-ins made for it.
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
  std::map<const Mention*, Restriction> restrictions_;
  std::vector<Part> parts_;
  std::vector<const Mention*> files_;
  std::vector<std::string> views_;
  std::vector<std::string> json_;
  std::optional<std::set<size_t>> lookalikes_;  // Empty when it reads no JSON member.
  std::optional<bound::Plan> plan_;
  std::map<TableName, bound::RowTest> tests_;  // By stand-in.
};

Binder::Binder(Lakehouse& lakehouse, duck::Session& session, const Confinement* confinement)
    : lakehouse_(lakehouse),
      session_(session),
      confinement_(confinement),
      views_(session),
      stand_ins_(session) {}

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

BoundQuery Binder::Bind(const std::string& written, Scope& scope) {
  const std::string sql = lakehouse_.project().shared.Expand(written);
  // The tree of a long VALUES list takes longer to make than its rows.
  if (confinement_ == nullptr && IsSelfContained(sql)) return {.sql = sql};
  const std::shared_ptr<const ParsedQuery> query = Parse(sql, scope.params);
  return Binding(*this, *query, scope).Run();
}

TargetRows Binder::FindTargetRows(const std::string& sql, const Schema& schema, bool with_others,
                                  Scope& scope) {
  const std::shared_ptr<const ParsedQuery> query =
      Parse(lakehouse_.project().shared.Expand(sql), scope.params);
  return Binding(*this, *query, scope).FindTargetRows(schema, with_others);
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

}  // namespace cupel::sql
