// The statements that a session carries out itself. Any other is a query.
#pragma once

#include <optional>
#include <string>
#include <variant>

namespace cupel::server::postgres {

struct Nothing {};
struct Query {
  std::string sql;
};
struct Begin {};
struct Commit {};
struct Rollback {
  bool to_savepoint = false;
};
struct Set {
  std::string name;                  // Empty: all.
  std::optional<std::string> value;  // Empty: its default.
  bool local = false;
};
struct Show {
  std::string name;
};
struct Declare {
  std::string cursor;
  std::string sql;
  bool binary = false;
  bool hold = false;
};
struct Fetch {
  std::string cursor;
  int64_t rows = 1;
  bool move = false;  // It skips them.
};
struct CloseCursor {
  std::string name;  // Empty: all.
};
struct Deallocate {
  std::string name;  // Empty: all.
};
struct DiscardAll {};
// One that changes nothing where nothing can be written, such as SAVEPOINT.
struct Harmless {
  std::string tag;
};

using Command = std::variant<Nothing, Query, Begin, Commit, Rollback, Set, Show, Declare, Fetch,
                             CloseCursor, Deallocate, DiscardAll, Harmless>;

// `text` is at most one statement.
Command ParseCommand(const std::string& text);

}  // namespace cupel::server::postgres
