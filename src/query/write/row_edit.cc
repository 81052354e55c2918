#include "query/write/row_edit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/types.h"
#include "query/write/table_writer.h"

namespace cupel::sql {
namespace {

const ScanColumns kAddress = {.row = "cupel$pos", .file = "cupel$file"};

}  // namespace

RowEdit::RowEdit(Work& work, Draft& draft, const Table& table, Target target, std::string verb)
    : work_(work),
      draft_(draft),
      table_(table),
      target_(std::move(target)),
      verb_(std::move(verb)),
      qualifier_(target_.alias.empty() ? table.name().name : target_.alias) {}

std::string RowEdit::From() const {
  return fmt::format("{}.{}.{}{}", kTargetCatalog, QuoteName(table_.name().schema),
                     QuoteName(table_.name().name),
                     target_.alias.empty() ? "" : " AS " + QuoteName(target_.alias));
}

std::string RowEdit::Address() const {
  return fmt::format(R"({} AS "cupel$f", {} AS "cupel$p")", QuoteName(kAddress.file),
                     QuoteName(kAddress.row));
}

std::string RowEdit::Column(const Field& field) const {
  return QuoteName(qualifier_) + "." + QuoteName(field.name);
}

int64_t RowEdit::Plan(const std::string& probe, bool drop_covered) {
  Predicate others = {.op = Predicate::Op::kFalse};
  if (!probe.empty()) {
    TargetRows rows = work_.binder.FindTargetRows(target_.with + probe, table_.schema(),
                                                  drop_covered, work_.scope);
    filter_ = std::move(rows.matching);
    others = std::move(rows.others);
  }
  scan_ = table_.PlanScan({.filter = filter_});
  const int64_t dropped = drop_covered ? DropCovered(others) : 0;
  work_.scope.result.files_read += std::ssize(scan_.tasks);
  work_.scope.result.files_total += scan_.files_total;
  Source& target = work_.scope.target;
  target = {.schema = scan_.schema, .sql = duck::ScanSql(work_.session, scan_, kAddress)};
  for (const std::string& name : {kAddress.row, kAddress.file}) {
    target.schema.fields.push_back({.name = name, .type = {.id = TypeId::kLong}});
  }
  return dropped;
}

int64_t RowEdit::DropCovered(const Predicate& others) {
  if (others.op == Predicate::Op::kTrue) return 0;
  std::set<std::string> mixed;
  for (const ScanTask& task : table_.PlanScan({.filter = others}).tasks) {
    mixed.insert(task.file.location);
  }
  std::vector<size_t> covered;
  for (size_t i = 0; i < scan_.tasks.size(); ++i) {
    if (!mixed.contains(scan_.tasks[i].file.location)) covered.push_back(i);
  }
  int64_t rows = 0;
  for (const auto& [place, live] : LiveRows(covered)) {
    rows += live;
    change_.removed.push_back(scan_.tasks[place].file);
  }
  std::erase_if(scan_.tasks,
                [&](const ScanTask& task) { return !mixed.contains(task.file.location); });
  return rows;
}

Scan RowEdit::Part(const std::vector<size_t>& places) const {
  Scan part{.schema = scan_.schema,
            .lookup = scan_.lookup,
            .names = scan_.names,
            .dropped_columns = scan_.dropped_columns};
  for (const size_t place : places) part.tasks.push_back(scan_.tasks[place]);
  return part;
}

// Only the files that have deletes are read.
std::map<size_t, int64_t> RowEdit::LiveRows(const std::vector<size_t>& places) const {
  std::map<size_t, int64_t> live;
  std::vector<size_t> unknown;
  for (const size_t place : places) {
    const ScanTask& task = scan_.tasks[place];
    live[place] = task.deletes.empty() ? task.file.rows : 0;
    if (!task.deletes.empty()) unknown.push_back(place);
  }
  if (unknown.empty()) return live;
  const Rows counts = work_.session.Query(
      fmt::format("SELECT {}, count(*) FROM {} GROUP BY 1", QuoteName(kAddress.file),
                  duck::ScanSql(work_.session, Part(unknown), kAddress)));
  for (size_t i = 0; i < counts.size(); ++i) {
    live[unknown.at(counts.Integer(i, 0))] = counts.Integer(i, 1);
  }
  return live;
}

int64_t RowEdit::Remove(const std::string& query) {
  removed_ = fmt::format("({}) AS gone(file, pos)", query);
  const Rows counts = work_.session.Query(
      fmt::format("SELECT file, count(*), count(DISTINCT pos) FROM {} GROUP BY 1", removed_));
  int64_t rows = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts.Integer(i, 1) != counts.Integer(i, 2)) {
      throw Error(ErrorKind::kData,
                  fmt::format("{} matched one row of {} with more than one source row",
                              Upper(verb_), table_.name().ToString()),
                  "keep one source row for each key, as with QUALIFY row_number() OVER "
                  "(PARTITION BY key ORDER BY …) = 1");
    }
    rows += losses_[counts.Integer(i, 0)] = counts.Integer(i, 1);
  }
  return rows;
}

std::string RowEdit::Survivors(const std::vector<size_t>& places) const {
  std::vector<std::string> columns;
  for (const Field& field : table_.schema().fields)
    columns.push_back("old." + QuoteName(field.name));
  return fmt::format(
      "SELECT {} FROM {} AS old ANTI JOIN (SELECT place - 1 AS file, pos FROM {} JOIN "
      "unnest([{}]) WITH ORDINALITY AS part(file, place) USING (file)) AS gone "
      "ON gone.file = old.{} AND gone.pos = old.{}",
      Join(columns, ", "), duck::ScanSql(work_.session, Part(places), kAddress), removed_,
      fmt::join(places, ", "), QuoteName(kAddress.file), QuoteName(kAddress.row));
}

void RowEdit::Commit() {
  const bool on_read =
      SameName(PropertyOf(table_, "write." + verb_ + ".mode", ""), "merge-on-read");
  std::vector<size_t> touched;
  for (const auto& [place, rows] : losses_) touched.push_back(place);
  std::vector<size_t> rewritten;
  for (const auto& [place, live] : LiveRows(touched)) {
    const ScanTask& task = scan_.tasks[place];
    const bool whole = losses_[place] == live;
    if (whole || !on_read) change_.removed.push_back(task.file);
    if (whole) continue;
    if (on_read) {
      change_.added.push_back(
          WriteDeletes(work_, draft_, table_, task,
                       fmt::format("SELECT pos FROM {} WHERE file = {}", removed_, place)));
    } else {
      rewritten.push_back(place);
    }
  }
  if (!rewritten.empty()) added_.insert(added_.begin(), Survivors(rewritten));
  const bool takes_rows = !change_.removed.empty() || !change_.added.empty();
  std::vector<DataFile> files;
  if (!added_.empty()) files = WriteRows(work_, draft_, table_, Join(added_, "\nUNION ALL\n"));
  if (!takes_rows && files.empty()) return;

  change_.operation = files.empty() ? Operation::kDelete : Operation::kOverwrite;
  if (!takes_rows) change_.operation = Operation::kAppend;
  std::ranges::move(files, std::back_inserter(change_.added));
  change_.summary[kStatementKey] = Upper(verb_);
  work_.Commit(draft_, change_, work_.ReadsItself() ? Predicate{} : filter_);
}

std::vector<std::string> AssignedValues(const Table& table, const std::string& qualifier,
                                        const std::vector<Assignment>& assignments) {
  const std::vector<Field>& fields = table.schema().fields;
  std::vector<std::string> values(fields.size());
  for (const auto& [name, expression] : assignments) {
    if (name.size() > 2 || (name.size() == 2 && !SameName(name[0], qualifier))) {
      throw Error(ErrorKind::kSql,
                  fmt::format("cannot set {}: it is not a column", Join(name, ".")),
                  "to change a member, write SET s = struct_update(s, member := …)");
    }
    const size_t place = ColumnPlace(table, name.back());
    if (!values[place].empty()) {
      throw Error(ErrorKind::kSql, fmt::format("column {} is given twice", QuoteName(name.back())));
    }
    values[place] = fmt::format("CAST(({}) AS {})", expression, duck::SqlType(fields[place].type));
  }
  return values;
}

}  // namespace cupel::sql
