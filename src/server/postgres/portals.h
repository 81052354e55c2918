// Statements that have their values and can be carried out: portals, and the cursors that DECLARE
// makes. They end with their transaction, which is kept here too.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/postgres/command.h"
#include "server/postgres/session.h"

namespace cupel::server::postgres {

struct Binding {
  Command command;
  std::vector<pgwire::Parameter> params;
  pgwire::Formats formats;
  std::optional<std::vector<pgwire::Oid>> told;  // The types that the client expects.
};

std::vector<pgwire::Oid> TypesOf(const std::vector<pgwire::Column>& columns);

class Portals {
 public:
  using ColumnList = std::optional<std::vector<pgwire::Column>>;  // Empty: it gives no rows.

  // Answers go to `sink`. `deallocate` gets the name of a prepared statement, or "" for all.
  Portals(Session& session, int64_t most_bytes, RowStream::Sink sink,
          std::function<void(const std::string&)> deallocate);

  void Bind(const std::string& name, Binding binding);
  ColumnList Columns(const std::string& name);
  ColumnList ColumnsOf(const Command& command);  // For any but a query.
  pgwire::Formats FormatsOf(const std::string& name);
  void Execute(const std::string& name, int64_t most_rows);
  void Close(const std::string& name) { portals_.erase(name); }
  bool HoldWorker() const;

  // What follows, up to Settle, is one transaction.
  void BeginImplicitly() { implicit_ = true; }
  void Fail();
  // Ends a transaction that no BEGIN has opened.
  pgwire::Transaction Settle();

 private:
  struct Portal {
    Binding binding;
    std::optional<Snapshots> snapshots;
    std::optional<RowStream> rows;
    ColumnList declared;  // Set for a cursor, whose query starts at its first FETCH.
    bool hold = false;
  };

  Portal& Find(const std::string& name);
  void Add(const std::string& name, Portal portal);
  RowStream& RowsOf(Portal& portal);
  void EndTransaction();

  // These return the command's tag.
  std::string Carry(const Binding& binding);
  std::string Carry(const Declare& declare, const Binding& binding);
  std::string Carry(const Fetch& fetch, const Binding& binding);

  Session& session_;
  int64_t most_bytes_;
  RowStream::Sink sink_;
  std::function<void(const std::string&)> deallocate_;
  std::map<std::string, Portal> portals_;
  pgwire::Transaction transaction_ = pgwire::Transaction::kNone;
  bool implicit_ = false;
};

}  // namespace cupel::server::postgres
