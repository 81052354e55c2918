#include "engine/duckdb/visit.h"

#include <fmt/format.h>

#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "base/quote.h"
#include "base/text.h"

namespace cupel::duck {

std::string Subquery(const std::string& sql) {
  return fmt::format("(\n{}\n)", sql.substr(0, sql.find_last_not_of("; \t\r\n") + 1));
}

void Visit(Session& session, const std::vector<Look>& looks, const std::string& sql,
           const std::function<Visitor()>& make_visitor) {
  std::mutex mutex;
  std::map<std::thread::id, Visitor> visitors;
  std::list<Functions::Callback> callbacks;
  std::vector<std::string> calls;
  for (size_t i = 0; i < looks.size(); ++i) {
    const auto take = [&, i](const Columns& columns, bool* /*results*/) {
      std::unique_lock lock(mutex);
      Visitor& visit = visitors[std::this_thread::get_id()];
      if (!visit) visit = make_visitor();
      lock.unlock();
      visit(i, columns);
    };
    const auto& [select, condition] = looks[i];
    std::string call =
        callbacks.emplace_back(session.instance().functions(), take).VisitSql(Join(select, ", "));
    if (!condition.empty()) call = fmt::format("CASE WHEN {} THEN {} END", condition, call);
    // An aggregate, because it lets every thread run ahead without keeping an order.
    calls.push_back(fmt::format("bool_or({})", call));
  }
  try {
    session.RunQuery(fmt::format("SELECT {}\nFROM {}", Join(calls, ",\n"), Subquery(sql)));
  } catch (const Error&) {
    for (const Functions::Callback& callback : callbacks) callback.RethrowFailure();
    throw;
  }
}

void VisitInOrder(Session& session, const std::vector<std::string>& select, const std::string& sql,
                  const std::vector<std::string>& sort_by,
                  const std::function<void(const Columns&)>& visit) {
  const std::string order = sort_by.empty() ? "" : "\nORDER BY " + QuoteNames(sort_by);
  session.StreamChunks(
      fmt::format("SELECT {}\nFROM {}{}", Join(select, ", "), Subquery(sql), order),
      [&](void* chunk) { visit(Columns::Of(static_cast<duckdb_data_chunk>(chunk))); });
}

}  // namespace cupel::duck
