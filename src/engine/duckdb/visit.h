// Runs a query for the sake of its vectors.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/duckdb/functions.h"
#include "engine/duckdb/session.h"

namespace cupel::duck {

using Visitor = std::function<void(const Columns&)>;

// Hands `select`, computed over the rows of `sql`, to visitors, in no order. Each thread that takes
// part gets a visitor of its own from `make_visitor`, which is called by one thread at a time.
void Visit(Session& session, const std::vector<std::string>& select, const std::string& sql,
           const std::function<Visitor()>& make_visitor);

// The same on the calling thread: sorted by `sort_by`, or else in the query's own order.
void VisitInOrder(Session& session, const std::vector<std::string>& select, const std::string& sql,
                  const std::vector<std::string>& sort_by, const Visitor& visit);

// `sql` in parentheses, whatever comment or semicolon it ends in.
std::string Subquery(const std::string& sql);

}  // namespace cupel::duck
