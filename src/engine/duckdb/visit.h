// Runs a query for the sake of its vectors.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/duckdb/functions.h"
#include "engine/duckdb/session.h"

namespace cupel::duck {

// Expressions to compute over a query's rows: over all of them, or those that meet `condition`.
struct Look {
  std::vector<std::string> select;
  std::string condition;
};

// Takes a chunk of rows of the look with that index.
using Visitor = std::function<void(size_t look, const Columns&)>;

// Takes all the looks in one pass over `sql`, in no order. Each thread that takes part gets a
// visitor of its own from `make_visitor`, which is called by one thread at a time.
void Visit(Session& session, const std::vector<Look>& looks, const std::string& sql,
           const std::function<Visitor()>& make_visitor);

// On the calling thread: sorted by `sort_by`, or else in the query's own order.
void VisitInOrder(Session& session, const std::vector<std::string>& select, const std::string& sql,
                  const std::vector<std::string>& sort_by,
                  const std::function<void(const Columns&)>& visit);

// `sql` in parentheses, whatever comment or semicolon it ends in.
std::string Subquery(const std::string& sql);

}  // namespace cupel::duck
