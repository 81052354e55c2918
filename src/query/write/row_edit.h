// One attempt at an UPDATE, a DELETE or a MERGE. The statement finds the rows to take out, by file
// and position, and the rows to put in. The table's mode then decides what is written:
// copy-on-write rewrites the files that lose rows, and merge-on-read gives each a position delete
// file. In both, a file that loses all of its rows is only dropped from the metadata.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "query/write/work.h"

namespace cupel::sql {

class RowEdit {
 public:
  // `verb` is delete, update or merge.
  RowEdit(Work& work, Draft& draft, const Table& table, Target target, std::string verb);

  // For the statement's queries: the table as it stands after FROM, and what finds a row of it, as
  // two select items. No name that they bring can hide a column.
  std::string From() const;
  std::string Address() const;
  std::string Column(const Field& field) const;
  const std::string& qualifier() const { return qualifier_; }

  // Limits the table to the files that `probe`, a query on From(), can depend on; without one, to
  // all. Returns the rows of the files that `probe` takes whole, if `drop_covered` drops them
  // unread. REQUIRES: called once, before any query on From().
  int64_t Plan(const std::string& probe, bool drop_covered = false);

  // Takes out the rows at the addresses that `query` gives, and returns how many they are. Throws
  // kData when one is given twice. REQUIRES: what it reads lasts until Commit.
  int64_t Remove(const std::string& query);
  // Puts in the rows of a query that has the table's columns. The same holds.
  void Add(const std::string& query) { added_.push_back(query); }

  // Makes no snapshot if no row changes. Throws kConflict.
  void Commit();

 private:
  Scan Part(const std::vector<size_t>& places) const;
  std::map<size_t, int64_t> LiveRows(const std::vector<size_t>& places) const;
  int64_t DropCovered(const Predicate& others);
  std::string Survivors(const std::vector<size_t>& places) const;

  Work& work_;
  Draft& draft_;
  const Table& table_;
  Target target_;
  std::string verb_;
  std::string qualifier_;
  Predicate filter_;
  Scan scan_;
  std::string removed_;
  std::map<size_t, int64_t> losses_;  // Rows taken out, by the file's place in the scan.
  std::vector<std::string> added_;
  Change change_;
};

// An expression for each of a table's columns, cast to its type; empty where none is assigned.
std::vector<std::string> AssignedValues(const Table& table, const std::string& qualifier,
                                        const std::vector<Assignment>& assignments);

// Names the statement in a snapshot's summary.
inline constexpr const char* kStatementKey = "cupel.statement";

}  // namespace cupel::sql
