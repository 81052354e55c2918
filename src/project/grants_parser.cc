#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "project/grants.h"
#include "project/project.h"
#include "project/yaml.h"
#include "sql/tokens.h"

namespace cupel {
namespace {

constexpr const char* kFile = "grants.sql";
constexpr const char* kForms =
    "a statement is GRANT USE CATALOG, SELECT ON SCHEMA|TABLE name, MODIFY ON SCHEMA|TABLE name or "
    "INSERT ON STREAM name, then TO role; or MASK column ON TABLE name AS value FOR role;";

[[noreturn]] void Fail(int line, const std::string& message, const std::string& hint = kForms) {
  throw Error(ErrorKind::kProject, Origin{kFile, line}.ToString() + ": " + message, hint);
}

struct Word {
  enum class Kind { kBare, kQuoted, kSymbol, kEnd };
  Kind kind = Kind::kEnd;
  std::string text;
  int line = 1;
};

bool IsNameByte(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' ||
         static_cast<unsigned char>(c) >= 0x80;
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) {
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  }

  Word Next() {
    SkipBlanks();
    const int line = line_;
    if (rest_.empty()) return {Word::Kind::kEnd, "", last_line_};
    last_line_ = line;
    const char first = rest_.front();
    if (first == '"' || first == '`' || first == '\'') return {Word::Kind::kQuoted, Quoted(), line};
    size_t size = 0;
    while (size < rest_.size() && IsNameByte(rest_[size]) && rest_.substr(size, 2) != "--") ++size;
    if (size == 0) return {Word::Kind::kSymbol, std::string(Take(1)), line};
    return {Word::Kind::kBare, std::string(Take(size)), line};
  }

  // The SQL that comes next, up to a keyword outside any bracket.
  std::string SqlUpTo(std::string_view keyword) {
    const sql::Tokens tokens = sql::Tokenize(rest_);
    size_t end = 0;
    for (; end < tokens.size() && !sql::IsAt(tokens, end, {";", ")", "]"}); ++end) {
      if (tokens[end].Is(keyword) && (end == 0 || !tokens[end - 1].Is("SIMILAR"))) break;
      if (sql::IsAt(tokens, end, {"(", "["})) end = sql::ClosingBracket(tokens, end);
    }
    if (end == 0 || !sql::IsAt(tokens, end, {keyword})) {
      Fail(line_, fmt::format("expected SQL, and then {}", keyword));
    }
    std::string text(Trim(Take(tokens[end - 1].end)));
    if (!sql::HasWord(text, "SELECT")) return text;
    Fail(line_, "a condition or a mask reads only its table's own columns",
         "give each token its value with `cupel token create --set`, and name it as $name");
  }

 private:
  std::string_view Take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void SkipBlanks() {
    while (!rest_.empty()) {
      if (std::isspace(static_cast<unsigned char>(rest_.front())) != 0) {
        Take(1);
      } else if (rest_.starts_with("--")) {
        Take(rest_.find('\n'));
      } else if (rest_.starts_with("/*")) {
        const size_t end = rest_.find("*/", 2);
        if (end == std::string_view::npos)
          Fail(line_, "a comment is never closed", "end it with */");
        Take(end + 2);
      } else {
        return;
      }
    }
  }

  std::string Quoted() {
    const int line = line_;
    const char quote = Take(1).front();
    std::string name;
    while (true) {
      const size_t end = rest_.find(quote);
      if (end == std::string_view::npos) Fail(line, "a quoted name is never closed");
      name += Take(end);
      Take(1);
      if (!rest_.starts_with(quote)) break;
      name += Take(1);
    }
    if (name.empty()) Fail(line, "a name is empty");
    return name;
  }

  std::string_view rest_;
  int line_ = 1;
  int last_line_ = 1;
};

class Parser {
 public:
  Parser(std::string_view text, const Project& project)
      : lexer_(text), project_(project), rules_({}, project), word_(lexer_.Next()) {}

  Grants Parse() {
    while (word_.kind != Word::Kind::kEnd) {
      if (!Accept(";")) Statement();
    }
    return {std::move(grants_), project_, std::move(masks_)};
  }

 private:
  enum class Target { kCatalog, kSchema, kTable, kStream };

  void Statement() {
    line_ = word_.line;
    if (Accept("REVOKE") || Accept("DENY")) {
      Fail(line_, "only GRANT is allowed, and MASK",
           "what is not granted is denied: delete the GRANT instead");
    }
    Accept("MASK") ? MaskStatement() : GrantStatement();
    if (word_.kind != Word::Kind::kEnd) Expect(";");
  }

  void MaskStatement() {
    RoleMask each{.mask = {.column = Name("a column")}};
    Expect("ON");
    Expect("TABLE");
    const std::vector<std::string> path = Path(2, "a table");
    each.table = {path[0], path[1]};
    if (each.table.layer() != Layer::kOther && !rules_.IsManaged(each.table) &&
        !each.table.name.ends_with("_deleted")) {
      Fail(line_, "the project has no table " + each.table.ToString(),
           "a mask on a wrong name would hide nothing");
    }
    each.mask.sql = SqlBetween("AS", "FOR");
    Expect("FOR");
    Accept("ROLE");
    do {
      each.role = Name("a role");
      const auto same = [&](const RoleMask& other) {
        return other.table == each.table && other.role == each.role &&
               other.mask.column == each.mask.column;
      };
      if (std::ranges::any_of(masks_, same)) {
        Fail(line_, fmt::format(R"("{}" has a mask for {} already)", each.mask.column, each.role),
             "keep one of the two");
      }
      masks_.push_back(each);
    } while (Accept(","));
  }

  std::string SqlBetween(std::string_view first, std::string_view last) {
    if (!At(first)) Unexpected(first);
    std::string text = lexer_.SqlUpTo(last);
    word_ = lexer_.Next();
    return text;
  }

  void GrantStatement() {
    Expect("GRANT");
    Grant grant;
    std::vector<Privilege> privileges = {ReadPrivilege()};
    if (Accept("(")) {
      do {
        grant.share.columns.push_back(Name("a column"));
      } while (Accept(","));
      Expect(")");
    }
    while (Accept(",")) privileges.push_back(ReadPrivilege());
    const Target target = ReadTarget(privileges.front(), grant);
    if (At("WHERE")) grant.share.where = SqlBetween("WHERE", "TO");
    Expect("TO");
    Accept("ROLE");
    do {
      grant.role = Name("a role");
      for (const Privilege privilege : privileges) {
        grant.privilege = privilege;
        Check(target, grant);
        CheckShare(target, grant);
        grants_.push_back(grant);
      }
    } while (Accept(","));
  }

  Privilege ReadPrivilege() {
    if (Accept("SELECT")) return Privilege::kSelect;
    if (Accept("INSERT")) return Privilege::kInsert;
    if (Accept("MODIFY")) return Privilege::kModify;
    if (!Accept("USE")) Unexpected("USE CATALOG, SELECT, INSERT or MODIFY");
    Expect("CATALOG");
    return Privilege::kUseCatalog;
  }

  Target ReadTarget(Privilege privilege, Grant& grant) {
    if (privilege == Privilege::kUseCatalog && At("TO")) return Target::kCatalog;
    if (privilege == Privilege::kUseCatalog && !At("ON")) {
      Path(0, "a catalog");
      return Target::kCatalog;
    }
    Expect("ON");
    if (Accept("CATALOG")) {
      if (!At("TO")) Path(0, "a catalog");
      return Target::kCatalog;
    }
    if (Accept("SCHEMA")) {
      grant.schema = Path(1, "a schema").front();
      return Target::kSchema;
    }
    if (Accept("STREAM")) {
      grant.name = Path(1, "a stream", "stream").front();
      return Target::kStream;
    }
    if (!Accept("TABLE")) Unexpected("CATALOG, SCHEMA, TABLE or STREAM");
    const std::vector<std::string> path = Path(2, "a table");
    grant.schema = path[0];
    grant.name = path[1];
    return Target::kTable;
  }

  // A dotted name of `size` parts, which the catalog's name, or `prefix`, may precede.
  std::vector<std::string> Path(size_t size, const std::string& what,
                                const std::string& prefix = {}) {
    std::vector<std::string> path = {Name(what)};
    while (Accept(".")) path.push_back(Name(what));
    if (path.size() == size + 1) {
      if (!SameName(path.front(), project_.name) && path.front() != prefix) {
        Fail(line_, fmt::format(R"(there is no catalog "{}")", path.front()),
             fmt::format(R"(this project's catalog is "{}")", project_.name));
      }
      path.erase(path.begin());
    }
    if (path.size() != size) {
      Fail(line_, fmt::format(R"("{}" is not the name of {})", Join(path, "."), what),
           "a table is written schema.table, and a schema or a stream by its name");
    }
    return path;
  }

  void Check(Target target, const Grant& grant) const {
    const bool fits = (grant.privilege == Privilege::kUseCatalog) == (target == Target::kCatalog) &&
                      (grant.privilege == Privilege::kInsert) == (target == Target::kStream);
    if (!fits) Fail(line_, "this privilege does not apply to this kind of object");
    if (target == Target::kStream) {
      std::vector<std::string> streams;
      streams.reserve(project_.streams.size());
      for (const Stream& stream : project_.streams) streams.push_back(stream.name);
      if (HasName(streams, grant.name)) return;
      Fail(line_, fmt::format(R"(there is no stream "{}")", grant.name),
           DidYouMean(grant.name, streams));
    }
    if (grant.privilege != Privilege::kModify) return;
    const TableName table{grant.schema, grant.name};
    if (target == Target::kSchema ? Grants::IsManagedSchema(grant.schema)
                                  : rules_.IsManaged(table)) {
      Fail(line_,
           fmt::format("MODIFY cannot be granted on {}, which only the pipeline writes",
                       target == Target::kSchema ? "schema " + grant.schema : table.ToString()),
           "keep tables that people write in a schema of their own");
    }
  }

  // Grants add up, so one for the whole table would make one for a part mean nothing.
  void CheckShare(Target target, const Grant& grant) const {
    const auto partial = [](const Grant& each) { return each.share != Restriction::Share(); };
    if (partial(grant) && (grant.privilege != Privilege::kSelect || target != Target::kTable)) {
      Fail(line_, "only SELECT ON TABLE takes columns or a WHERE");
    }
    for (const Grant& other : grants_) {
      if (other.role != grant.role || partial(other) == partial(grant)) continue;
      const Grant& part = partial(grant) ? grant : other;
      const TableName table{part.schema, part.name};
      if (!Grants({partial(grant) ? other : grant}, project_).MayRead(grant.role, table)) continue;
      Fail(line_,
           fmt::format("{} is granted both all of {} and a part of it", grant.role,
                       table.ToString()),
           "take out one of the two; in place of a schema, grant its other tables by name");
    }
  }

  bool At(std::string_view keyword) const {
    return word_.kind != Word::Kind::kQuoted && SameName(word_.text, keyword);
  }

  bool Accept(std::string_view keyword) {
    if (!At(keyword)) return false;
    word_ = lexer_.Next();
    return true;
  }

  void Expect(std::string_view keyword) {
    if (!Accept(keyword)) Unexpected(keyword);
  }

  std::string Name(const std::string& what) {
    if (word_.kind != Word::Kind::kBare && word_.kind != Word::Kind::kQuoted) Unexpected(what);
    return Lower(std::exchange(word_, lexer_.Next()).text);
  }

  [[noreturn]] void Unexpected(std::string_view wanted) const {
    Fail(word_.line, fmt::format("expected {}, found {}", wanted,
                                 word_.kind == Word::Kind::kEnd ? "the end of the file"
                                                                : '"' + word_.text + '"'));
  }

  Lexer lexer_;
  const Project& project_;
  Grants rules_;
  Word word_;
  int line_ = 1;  // Where the statement began.
  std::vector<Grant> grants_;
  std::vector<RoleMask> masks_;
};

}  // namespace

Grants ParseGrants(std::string_view text, const Project& project) {
  return Parser(text, project).Parse();
}

Grants LoadGrants(const Project& project) {
  const std::filesystem::path path = std::filesystem::path(project.root) / kFile;
  if (!std::filesystem::exists(path)) return ParseGrants("", project);
  if (std::filesystem::is_directory(path)) Fail(0, "it cannot be read", "");
  return ParseGrants(ReadProjectFile(project.root, kFile), project);
}

}  // namespace cupel
