// A row query under construction: a stack of select lists, and the conditions defined so far.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"
#include "transform/rules/row_expression.h"
#include "transform/rules/row_query.h"

namespace cupel {

class RowLayers {
 public:
  RowLayers(duck::Session& session, std::string stand_in, RowQuery& query)
      : session_(session), stand_in_(std::move(stand_in)), query_(query) {}

  // Puts a layer on top. The one below gets the name `below`, and `join` follows it.
  void Push(const std::vector<std::string>& items, const std::string& below,
            const std::string& join = {});
  // Select items that the next layer reads. They go into one of their own, just below it.
  void Prepare(const std::vector<std::string>& items);
  // All layers so far, over the stand-in, fit to stand after FROM.
  std::string Top() const;

  // The DuckDB types of expressions over the top layer. Throws kProject for the first that is
  // wrong.
  std::vector<std::string> Check(const std::vector<std::pair<std::string, RowExpression>>& named,
                                 const std::vector<std::string>& columns);

  // Defines a condition, and returns the select item that computes it from `test`.
  std::string Define(Condition condition, const std::string& test);
  // True of a row that meets any of the conditions that `wanted` picks.
  std::string Any(const std::function<bool(const Condition&)>& wanted) const;
  // Their names, joined by "|".
  std::string Names(const std::function<bool(const Condition&)>& wanted) const;
  // A select item for each mask.
  std::vector<std::string> Masks();
  // Puts kernels in place of the calls that have one. REQUIRES: no layer is pushed afterwards.
  void UseKernels();

 private:
  duck::Session& session_;
  std::string stand_in_;
  RowQuery& query_;
  std::vector<std::string> prepared_;
  // How much of the query's two texts is of the layers up to the last that may call a kernel.
  size_t kernel_before_ = 0;
  size_t kernel_after_ = 0;
};

}  // namespace cupel
