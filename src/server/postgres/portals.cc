#include "server/postgres/portals.h"

#include <fmt/format.h>

#include "base/overloaded.h"
#include "pgwire/bytes.h"

namespace cupel::server::postgres {
namespace {

using pgwire::Failure;
using pgwire::Transaction;

constexpr size_t kMostPortals = 100;

int64_t BytesOf(const Binding& binding) {
  const auto* query = std::get_if<Query>(&binding.command);
  int64_t bytes = query == nullptr ? 0 : std::ssize(query->sql);
  for (const pgwire::Parameter& param : binding.params)
    bytes += param.text ? std::ssize(*param.text) : 0;
  return bytes;
}

RowStream Shown(const std::string& name, const Settings& settings) {
  if (name == "all") {
    std::string rows;
    for (const auto& [key, value] : settings.All()) rows += pgwire::TextRow({key, value});
    return {{{"name"}, {"setting"}}, rows};
  }
  const std::optional<std::string> value = settings.Find(name);
  if (!value)
    throw Failure("42704", fmt::format("unrecognized configuration parameter \"{}\"", name));
  return {{{name}}, pgwire::TextRow({*value})};
}

}  // namespace

std::vector<pgwire::Oid> TypesOf(const std::vector<pgwire::Column>& columns) {
  std::vector<pgwire::Oid> types;
  types.reserve(columns.size());
  for (const pgwire::Column& column : columns) types.push_back(column.type.oid);
  return types;
}

Portals::Portals(Session& session, int64_t most_bytes, RowStream::Sink sink,
                 std::function<void(const std::string&)> deallocate)
    : session_(session),
      most_bytes_(most_bytes),
      sink_(std::move(sink)),
      deallocate_(std::move(deallocate)) {}

Portals::Portal& Portals::Find(const std::string& name) {
  const auto found = portals_.find(name);
  if (found != portals_.end()) return found->second;
  throw Failure("34000", fmt::format("cursor \"{}\" does not exist", name));
}

void Portals::Add(const std::string& name, Portal portal) {
  if (portals_.contains(name))
    throw Failure("42P03", fmt::format("cursor \"{}\" already exists", name));
  int64_t bytes = BytesOf(portal.binding) + std::ssize(name);
  for (const auto& [known, kept] : portals_) bytes += BytesOf(kept.binding) + std::ssize(known);
  if (portals_.size() >= kMostPortals || bytes > most_bytes_) {
    throw Failure("54000", "the session keeps too many cursors", "CLOSE some");
  }
  portals_.emplace(name, std::move(portal));
}

void Portals::Bind(const std::string& name, Binding binding) {
  const Command& command = binding.command;
  if (transaction_ == Transaction::kFailed && !std::holds_alternative<Commit>(command) &&
      !std::holds_alternative<Rollback>(command)) {
    throw Failure(
        "25P02", "current transaction is aborted, commands ignored until end of transaction block");
  }
  if (name.empty()) portals_.erase(name);
  Portal portal;
  if (std::holds_alternative<Query>(command) && (transaction_ == Transaction::kOpen || implicit_)) {
    portal.snapshots = session_.Pin();
  }
  portal.binding = std::move(binding);
  Add(name, std::move(portal));
}

RowStream& Portals::RowsOf(Portal& portal) {
  if (portal.rows) return *portal.rows;
  const Binding& binding = portal.binding;
  if (const auto* show = std::get_if<Show>(&binding.command)) {
    return portal.rows.emplace(Shown(show->name, session_.settings()));
  }
  RowStream rows = session_.Start(
      {std::get<Query>(binding.command).sql, binding.params, portal.snapshots}, binding.formats);
  // Drivers know this text, and prepare the statement again.
  if (binding.told && *binding.told != TypesOf(rows.columns())) {
    throw Failure("0A000", "cached plan must not change result type");
  }
  return portal.rows.emplace(std::move(rows));
}

Portals::ColumnList Portals::Columns(const std::string& name) {
  Portal& portal = Find(name);
  if (portal.declared) return portal.declared;
  if (!std::holds_alternative<Query>(portal.binding.command))
    return ColumnsOf(portal.binding.command);
  return RowsOf(portal).columns();
}

Portals::ColumnList Portals::ColumnsOf(const Command& command) {
  if (const auto* show = std::get_if<Show>(&command))
    return Shown(show->name, session_.settings()).columns();
  const auto* fetch = std::get_if<Fetch>(&command);
  return fetch == nullptr || fetch->move ? std::nullopt : Find(fetch->cursor).declared;
}

pgwire::Formats Portals::FormatsOf(const std::string& name) {
  const Binding& binding = Find(name).binding;
  const auto* fetch = std::get_if<Fetch>(&binding.command);
  return fetch != nullptr && binding.formats.binary.empty() ? Find(fetch->cursor).binding.formats
                                                            : binding.formats;
}

void Portals::Execute(const std::string& name, int64_t most_rows) {
  Portal& portal = Find(name);
  const Command& command = portal.binding.command;
  if (std::holds_alternative<Nothing>(command))
    return sink_(pgwire::Answer(pgwire::Signal::kEmptyQuery));
  const bool query = std::holds_alternative<Query>(command);
  if (!query && !std::holds_alternative<Show>(command)) {
    const Binding binding = portal.binding;  // It may end its own portal.
    return sink_(pgwire::Completed(Carry(binding)));
  }
  if (portal.rows) session_.CheckToken();
  const int64_t count = RowsOf(portal).Send(most_rows, sink_);
  sink_(count == most_rows ? pgwire::Answer(pgwire::Signal::kSuspended)
                           : pgwire::Completed(query ? fmt::format("SELECT {}", count) : "SHOW"));
}

std::string Portals::Carry(const Binding& binding) {
  const auto close_cursors = [&](const std::string& name) {
    std::erase_if(portals_, [&](const auto& each) { return name.empty() || each.first == name; });
  };
  const Overloaded carry{[&](const Begin&) -> std::string {
                           transaction_ = Transaction::kOpen;
                           return "BEGIN";
                         },
                         [&](const Commit&) -> std::string {
                           const bool failed = transaction_ == Transaction::kFailed;
                           EndTransaction();
                           return failed ? "ROLLBACK" : "COMMIT";
                         },
                         [&](const Rollback& rollback) -> std::string {
                           if (!rollback.to_savepoint) EndTransaction();
                           if (transaction_ == Transaction::kFailed)
                             transaction_ = Transaction::kOpen;
                           return "ROLLBACK";
                         },
                         [&](const Set& set) -> std::string {
                           using Lasting = Settings::Lasting;
                           if (set.name.empty()) session_.settings().ResetAll();
                           session_.Set(set.name, set.value,
                                        set.local ? Lasting::kTransaction : Lasting::kSession);
                           return "SET";
                         },
                         [&](const Declare& declare) { return Carry(declare, binding); },
                         [&](const Fetch& fetch) { return Carry(fetch, binding); },
                         [&](const CloseCursor& close) -> std::string {
                           close_cursors(close.name);
                           return "CLOSE CURSOR";
                         },
                         [&](const Deallocate& deallocate) -> std::string {
                           deallocate_(deallocate.name);
                           return deallocate.name.empty() ? "DEALLOCATE ALL" : "DEALLOCATE";
                         },
                         [&](const DiscardAll&) -> std::string {
                           close_cursors("");
                           deallocate_("");
                           session_.settings().ResetAll();
                           return "DISCARD ALL";
                         },
                         [](const Harmless& harmless) { return harmless.tag; },
                         [](const auto&) { return std::string(); }};
  return std::visit(carry, binding.command);
}

std::string Portals::Carry(const Declare& declare, const Binding& binding) {
  if (transaction_ == Transaction::kNone && !implicit_ && !declare.hold) {
    throw Failure("25P01", "DECLARE CURSOR can only be used in transaction blocks");
  }
  Portal cursor = {.binding = {.command = Query{declare.sql}, .params = binding.params},
                   .snapshots = session_.Pin(),
                   .hold = declare.hold};
  if (declare.binary) cursor.binding.formats.binary = {true};
  cursor.declared = session_.Describe({declare.sql, binding.params, cursor.snapshots}).columns;
  cursor.binding.told = TypesOf(*cursor.declared);
  Add(declare.cursor, std::move(cursor));
  return "DECLARE CURSOR";
}

std::string Portals::Carry(const Fetch& fetch, const Binding& binding) {
  Portal& cursor = Find(fetch.cursor);
  if (!cursor.declared) throw Failure("0A000", "FETCH reads only a cursor that DECLARE has made");
  session_.CheckToken();
  pgwire::Formats& formats = cursor.binding.formats;
  if (!binding.formats.binary.empty() && !fetch.move) {
    if (!cursor.rows) formats = binding.formats;
    for (size_t i = 0; i < cursor.declared->size(); ++i) {
      if (formats.IsBinary(i) == binding.formats.IsBinary(i)) continue;
      throw Failure("0A000", "a cursor keeps the formats of its first FETCH");
    }
  }
  const RowStream::Sink nowhere = [](std::string_view /*rows*/) {};
  const int64_t count = RowsOf(cursor).Send(fetch.rows, fetch.move ? nowhere : sink_);
  return fmt::format("{} {}", fetch.move ? "MOVE" : "FETCH", count);
}

bool Portals::HoldWorker() const {
  return std::ranges::any_of(portals_ | std::views::values, [](const Portal& portal) {
    return portal.rows && portal.rows->holds_worker();
  });
}

void Portals::Fail() {
  portals_.erase("");
  if (transaction_ == Transaction::kOpen) transaction_ = Transaction::kFailed;
}

Transaction Portals::Settle() {
  implicit_ = false;
  if (transaction_ == Transaction::kNone) EndTransaction();
  return transaction_;
}

void Portals::EndTransaction() {
  std::erase_if(portals_, [](const auto& each) { return !each.second.hold; });
  transaction_ = Transaction::kNone;
  session_.EndTransaction();
}

}  // namespace cupel::server::postgres
