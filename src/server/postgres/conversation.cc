#include "server/postgres/conversation.h"

#include <fmt/format.h>

#include "base/text.h"
#include "pgwire/bytes.h"
#include "server/postgres/portals.h"
#include "sql/tokens.h"

namespace cupel::server::postgres {
namespace {

using pgwire::Failure;
using pgwire::Signal;

constexpr Micros kIdlePatience = 8 * kHour;
constexpr Micros kCursorPatience = 5 * kMinute;  // Others may be waiting for its worker.
constexpr size_t kMostStatements = 1000;
constexpr int64_t kMessagesKept = 4;  // Statements may hold as many bytes as so many messages.

struct Statement {
  Command command;
  std::vector<pgwire::Oid> types;  // As the client gave them, or was told them. 0: open.
  std::optional<std::vector<pgwire::Oid>> told;  // The types of its columns, once described.
  int64_t bytes = 0;
};

size_t CountParams(const std::string& text) {
  int64_t count = 0;
  for (const sql::Token& token : sql::Tokenize(text)) {
    if (token.kind == sql::Token::Kind::kParam)
      count = std::max(count, ParseInteger(token.text).value_or(0));
  }
  if (count > UINT16_MAX) throw Failure("54000", "the statement has too many parameters");
  return count;
}

class Conversation {
 public:
  Conversation(Socket& socket, Session& session, const Terms& terms)
      : socket_(socket),
        session_(session),
        terms_(terms),
        portals_(
            session, kMessagesKept * terms.most_bytes,
            [&socket](std::string_view bytes) { socket.Write(bytes); },
            [this](const std::string& name) { Forget(name); }) {}

  void Run() {
    SayReady();
    while (true) {
      const char kind = socket_.ReadKind(portals_.HoldWorker() ? kCursorPatience : kIdlePatience);
      const pgwire::Request request =
          pgwire::ParseRequest(kind, socket_.ReadBody(terms_.most_bytes));
      if (std::holds_alternative<pgwire::Terminate>(request)) return;
      if (std::exchange(idle_, false)) terms_.cancelled = false;
      if (!skipping_ || std::holds_alternative<pgwire::Sync>(request)) Answer(request);
    }
  }

 private:
  void Answer(const pgwire::Request& request) {
    terms_.host.on_work(1);
    const std::shared_ptr<void> working(nullptr, [&](void* /*none*/) { terms_.host.on_work(-1); });
    const bool simple = std::holds_alternative<pgwire::SimpleQuery>(request);
    try {
      std::visit([this](const auto& each) { this->Handle(each); }, request);
    } catch (const Error& error) {
      socket_.Write(pgwire::ErrorAnswer(error, pgwire::Severity::kError));
      socket_.Flush();
      portals_.Fail();
      skipping_ = !simple;
    }
    if (simple) SayReady();
  }

  void SayReady() {
    const pgwire::Transaction transaction = portals_.Settle();
    for (const auto& [name, value] : session_.settings().Reported()) {
      const auto [known, added] = reported_.try_emplace(name, value);
      if (added || std::exchange(known->second, value) != value) {
        socket_.Write(pgwire::ParameterStatus(name, value));
      }
    }
    socket_.Write(pgwire::Ready(transaction));
    socket_.Flush();
    idle_ = true;
  }

  void Handle(const pgwire::SimpleQuery& query) {
    std::vector<sql::ScriptStatement> statements = sql::SplitScript(query.sql);
    if (statements.empty()) statements.emplace_back();
    if (statements.size() > 1) portals_.BeginImplicitly();
    for (const sql::ScriptStatement& statement : statements) {
      portals_.Bind("", {.command = ParseCommand(statement.sql)});
      if (const auto columns = portals_.Columns("")) {
        socket_.Write(pgwire::RowDescription(*columns, portals_.FormatsOf("")));
      }
      portals_.Execute("", INT64_MAX);
    }
  }

  void Handle(const pgwire::Parse& parse) {
    if (!parse.statement.empty() && statements_.contains(parse.statement)) {
      throw Failure("42P05",
                    fmt::format("prepared statement \"{}\" already exists", parse.statement));
    }
    statements_.erase(parse.statement);
    Statement statement = {.command = ParseCommand(parse.sql),
                           .types = parse.types,
                           .bytes = std::ssize(parse.sql) + std::ssize(parse.statement)};
    statement.types.resize(std::max(parse.types.size(), CountParams(parse.sql)));
    int64_t bytes = statement.bytes;
    for (const auto& [name, kept] : statements_) bytes += kept.bytes;
    if (statements_.size() >= kMostStatements || bytes > kMessagesKept * terms_.most_bytes) {
      throw Failure("54000", "the session keeps too many prepared statements", "DEALLOCATE some");
    }
    statements_[parse.statement] = std::move(statement);
    socket_.Write(pgwire::Answer(Signal::kParsed));
  }

  void Handle(const pgwire::Bind& bind) {
    const Statement& statement = Find(bind.statement);
    if (bind.values.size() != statement.types.size()) {
      throw Failure("08P01", fmt::format("the statement takes {}, but {} came",
                                         Counted(std::ssize(statement.types), "parameter"),
                                         bind.values.size()));
    }
    Binding binding = {
        .command = statement.command, .formats = bind.result_formats, .told = statement.told};
    for (size_t i = 0; i < bind.values.size(); ++i) {
      binding.params.push_back(pgwire::ReadParameter(
          statement.types[i], bind.value_formats.IsBinary(i), bind.values[i]));
    }
    portals_.Bind(bind.portal, std::move(binding));
    socket_.Write(pgwire::Answer(Signal::kBound));
  }

  void Handle(const pgwire::Describe& describe) {
    const auto columns =
        describe.portal ? portals_.Columns(describe.name) : Explain(Find(describe.name));
    const pgwire::Formats formats =
        describe.portal ? portals_.FormatsOf(describe.name) : pgwire::Formats();
    socket_.Write(columns ? pgwire::RowDescription(*columns, formats)
                          : pgwire::Answer(Signal::kNoData));
  }

  // Tells the client the types of its parameters, and returns its columns.
  std::optional<std::vector<pgwire::Column>> Explain(Statement& statement) {
    std::optional<std::vector<pgwire::Column>> columns;
    if (const auto* query = std::get_if<Query>(&statement.command)) {
      columns = Infer(query->sql, statement.types);
      statement.told = TypesOf(*columns);
    } else {
      columns = portals_.ColumnsOf(statement.command);
    }
    std::ranges::replace(statement.types, pgwire::Oid{0}, pgwire::kText);
    socket_.Write(pgwire::ParameterDescription(statement.types));
    return columns;
  }

  std::vector<pgwire::Column> Infer(const std::string& text, std::vector<pgwire::Oid>& types) {
    BoundQuery query = {.sql = text};
    for (const pgwire::Oid type : types)
      query.params.push_back(pgwire::ReadParameter(type, false, {}));
    Description description = session_.Describe(query);
    bool open = false;
    for (size_t i = 0; i < types.size(); ++i) {
      if (types[i] == 0) types[i] = pgwire::WireTypeOf(description.params[i]).oid;
      // Without a value it was taken for a NULL, and it will be text.
      if (description.params[i].empty() && query.params[i].type.empty()) {
        query.params[i].type = "VARCHAR";
        open = true;
      }
    }
    return open ? session_.Describe(query).columns : description.columns;
  }

  void Handle(const pgwire::Execute& execute) {
    portals_.Execute(execute.portal, execute.most_rows == 0 ? INT64_MAX : execute.most_rows);
  }

  void Handle(const pgwire::Close& close) {
    if (close.portal) portals_.Close(close.name);
    if (!close.portal) statements_.erase(close.name);
    socket_.Write(pgwire::Answer(Signal::kClosed));
  }

  void Handle(const pgwire::Sync& /*sync*/) {
    skipping_ = false;
    SayReady();
  }

  void Handle(const pgwire::Flush& /*flush*/) { socket_.Flush(); }
  static void Handle(const pgwire::Terminate& /*end*/) {}
  static void Handle(const pgwire::Password& /*password*/) {
    pgwire::Malformed("no password was asked for");
  }

  Statement& Find(const std::string& name) {
    const auto found = statements_.find(name);
    if (found != statements_.end()) return found->second;
    throw Failure("26000", fmt::format("prepared statement \"{}\" does not exist", name));
  }

  void Forget(const std::string& name) {
    std::erase_if(statements_,
                  [&](const auto& each) { return name.empty() || each.first == name; });
  }

  Socket& socket_;
  Session& session_;
  const Terms& terms_;
  Portals portals_;
  std::map<std::string, Statement> statements_;
  std::map<std::string, std::string> reported_;
  bool idle_ = true;
  bool skipping_ = false;  // After an error, until the next Sync.
};

}  // namespace

void Converse(Socket& socket, Session& session, const Terms& terms) {
  Conversation(socket, session, terms).Run();
}

}  // namespace cupel::server::postgres
