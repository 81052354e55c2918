// Some rows of one input of a query, before and after its change. They are held as they are stored,
// with only the columns that the query uses, so a change to another column is no change.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "transform/incremental/net_rows.h"
#include "transform/incremental/step_work.h"

namespace cupel {

// Values that each row of an input has, as SQL.
struct RowValues {
  std::vector<std::string> sql;
  std::map<std::string, std::string> reads;  // What the names in that SQL stand for.
  std::vector<std::optional<Field>> stored;  // For each, the column that it is, or only widens.

  bool operator==(const RowValues& other) const { return sql == other.sql && reads == other.reads; }
};

// The rows whose values are among `keys`.
struct KeyTest {
  RowValues values;
  std::string keys;  // A relation from DistinctKeys.
  bool nulls_match = false;
};

// Relations of held rows. Empty text stands for none.
struct RowVersions {
  std::string before;
  std::string now;
};

class InputRows {
 public:
  InputRows(StepWork& work, const TableName& name, const std::set<std::string>& used);

  const TableInput& input() const { return input_; }
  const ChangeSet* files() const { return files_; }  // Null if it has not changed.
  // The rows that went and came. A count may be too high, but is 0 only for empty text.
  const NetRows& change();

  // Empty if one of them cannot be printed. They are over a read of this input in `plan`.
  std::optional<RowValues> ValuesOf(const bound::Plan& plan,
                                    const std::vector<bound::Expr>& expressions) const;
  RowValues ValuesOf(const std::vector<std::string>& columns) const;
  // A query for the values of some rows, which it calls k0, k1 and so on.
  std::string KeysOf(const RowVersions& rows, const RowValues& values) const;

  // The rows that pass any of the tests, staged. `files` may narrow the search.
  RowVersions Having(const std::vector<KeyTest>& tests, const Predicate& files = {});
  // Those of `rows` that pass none.
  std::string Lacking(const std::string& rows, const std::vector<KeyTest>& tests) const;

  std::string Held(const Scan& scan);
  // As the model is given them. The columns that it does not use are NULL.
  std::string AsRead(const std::string& held) const;

 private:
  std::string HeldOf(const std::string& stored) const;
  std::string Read(size_t place) const;
  std::string Tested(const std::string& rows, const std::vector<KeyTest>& tests,
                     bool passing) const;
  Predicate FilesOf(const KeyTest& test) const;
  // As Held, but it may leave out rows that pass no test.
  std::string Candidates(const Scan& scan, const std::vector<KeyTest>& tests);

  StepWork& work_;
  const TableInput& input_;
  const ChangeSet* files_;
  std::vector<Field> used_;  // Of the table.
  std::vector<Field> held_;  // The same under names of our own, or one constant if there are none.
  std::optional<NetRows> change_;
};

// Stages the distinct rows of some queries from KeysOf.
std::string DistinctKeys(const std::vector<std::string>& queries, Engine& engine);
// Either may be empty text.
std::string Both(const std::string& a, const std::string& b);

}  // namespace cupel
