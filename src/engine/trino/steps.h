// A Trino query under construction, as a list of named steps.
//
// Column names are unique in the whole query, so most steps are `SELECT *` plus what they add. That
// keeps sort keys within reach, and Trino prunes what is not used.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/trino/expressions.h"

namespace cupel::trino {

// An operator's result.
struct Step {
  std::string name;
  std::vector<Term> columns;
  std::vector<SortKey> order;
};

std::vector<Term> Both(std::vector<Term> left, const std::vector<Term>& right);

class Steps {
 public:
  explicit Steps(duck::Session& session) : session_(session) {}

  Scope scope() const { return {session_, terms_, now_}; }
  // From now on, expressions read `step`'s columns for these of the plan.
  void Provide(const std::vector<bound::ColumnId>& columns, const Step& step);
  std::vector<Term> TermsOf(const std::vector<bound::ColumnId>& columns) const;
  // `hint` goes into its name, to make the query readable.
  Term NewColumn(const bound::Type& type, const std::string& hint = "");

  // Returns the new step's name.
  std::string Add(const std::string& sql);
  // A step with these terms and nothing else.
  Step Select(const std::string& verb, const std::vector<Term>& terms, const std::string& rest,
              const std::vector<std::string>& hints = {});
  // The same rows in the same order, under column names of their own.
  Step Renamed(const Step& step);
  Step Where(Step step, const std::string& condition);
  // Adds terms to a step, and returns their columns.
  std::vector<Term> Extend(Step& step, const std::vector<Term>& terms,
                           const std::vector<std::string>& hints = {});
  // As Extend, but before the terms that it does not read. Trino moves no computation past a join,
  // so it would do those even for rows that the join's result then filters out.
  // REQUIRES: no other step reads `step`.
  Term ExtendEarly(Step& step, const Term& term);

  // WITH s1 AS (…), s2 AS (…)
  std::string Sql() const;

 private:
  struct Entry {
    std::string name;
    std::string select;
    // Of a step that only adds columns: the step that it reads, and their names.
    std::string extended;
    std::vector<std::string> added;
  };

  std::string Add(Entry entry);

  duck::Session& session_;
  Micros now_ = Now();
  std::map<bound::ColumnId, Term> terms_;
  std::vector<Entry> entries_;
  int steps_ = 0;
  int columns_ = 0;
};

}  // namespace cupel::trino
