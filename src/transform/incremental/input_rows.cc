#include "transform/incremental/input_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "engine/duckdb/types.h"
#include "engine/numbered_rows.h"
#include "sql/compose.h"
#include "sql/print_expression.h"
#include "table/provenance.h"
#include "transform/keys/key_range_filter.h"
#include "transform/keys/stored_rows.h"

namespace cupel {
namespace {

std::string OnlyIfAny(const std::string& rows, int64_t count) { return count == 0 ? "" : rows; }

std::string Match(const KeyTest& test, const std::string& prefix, const std::string& keys) {
  std::vector<std::string> terms;
  terms.reserve(test.values.sql.size());
  for (size_t i = 0; i < test.values.sql.size(); ++i) {
    terms.push_back(fmt::format("r.{0}{1} {2} {3}.k{1}", prefix, i,
                                test.nulls_match ? "IS NOT DISTINCT FROM" : "=", keys));
  }
  return Join(terms, " AND ");
}

// The rows, and their values under names that begin with `prefix`.
std::string WithKeys(const std::string& rows, const RowValues& values, const std::string& prefix) {
  std::string from = rows;
  std::vector<std::string> items = {"*"};
  if (!values.reads.empty()) {
    std::vector<std::string> names;
    for (const auto& [name, sql] : values.reads) {
      items.push_back(As(sql, name));
      names.push_back(name);
    }
    from = "(" + Select(items, rows + " AS r") + ")";
    items = {"* EXCLUDE (" + Join(names, ", ") + ")"};
  }
  for (size_t i = 0; i < values.sql.size(); ++i) {
    items.push_back(fmt::format("{} AS {}{}", values.sql[i], prefix, i));
  }
  return "(" + Select(items, from + " AS r") + ")";
}

}  // namespace

InputRows::InputRows(StepWork& work, const TableName& name, const std::set<std::string>& used)
    : work_(work),
      input_(work.model().inputs.at(name)),
      files_(work.job().changes.contains(name) ? &work.job().changes.at(name) : nullptr) {
  // A text that was written for Trino may read what the plan does not.
  const std::optional<UserSql>& sql = work.model().definition->sql;
  const bool all = work.model().options.engine == EngineKind::kTrino && sql && sql->trino;
  for (const Field& field : ColumnsOf(*input_.table)) {
    if (!all && !used.contains(field.name)) continue;
    used_.push_back(field);
    held_.push_back({.name = fmt::format("v{}", held_.size()), .type = field.type});
  }
  if (held_.empty()) held_.push_back({.name = "v0", .type = {.id = TypeId::kInt}});
}

std::string InputRows::Held(const Scan& scan) {
  if (scan.tasks.empty()) return {};
  work_.result().bytes_read += BytesOf(scan);
  return HeldOf(RelationOf(work_.engine(), *input_.table, scan));
}

std::string InputRows::HeldOf(const std::string& stored) const {
  if (stored.empty()) return {};
  std::vector<std::string> items;
  items.reserve(held_.size());
  for (size_t i = 0; i < held_.size(); ++i) {
    items.push_back(As(used_.empty() ? "0" : QuoteName(used_[i].name), held_[i].name));
  }
  return "(" + Select(items, stored + " AS stored") +
         (input_.skips_unreadable ? "\nWHERE stored." + QuoteName(kProblemColumn) + " IS NULL)"
                                  : ")");
}

std::string InputRows::Read(size_t place) const {
  const auto own = input_.types.find(used_.at(place).name);
  const std::string name = "r." + held_[place].name;
  return own == input_.types.end() ? name : fmt::format("CAST({} AS {})", name, own->second);
}

std::string InputRows::AsRead(const std::string& held) const {
  std::vector<std::string> items;
  for (const Field& field : ColumnsOf(*input_.table)) {
    const auto used = std::ranges::find(used_, field.name, &Field::name);
    const auto own = input_.types.find(field.name);
    const std::string type = own == input_.types.end() ? duck::SqlType(field.type) : own->second;
    const bool has = used != used_.end() && !held.empty();
    items.push_back(
        As(has ? Read(used - used_.begin()) : "CAST(NULL AS " + type + ")", field.name));
  }
  if (held.empty()) return "(SELECT " + Join(items, ", ") + " WHERE false)";
  return "(" + Select(items, held + " AS r") + ")";
}

const NetRows& InputRows::change() {
  if (change_) return *change_;
  if (files_ == nullptr) return change_.emplace();
  const std::optional<NetRows>& staged = files_->staged;
  const std::string came =
      staged ? HeldOf(OnlyIfAny(staged->came, staged->came_count)) : Held(files_->inserted);
  std::string gone =
      staged ? HeldOf(OnlyIfAny(staged->gone, staged->gone_count)) : Held(files_->deleted);
  if (gone.empty()) {
    const int64_t count =
        staged ? staged->came_count : std::max<int64_t>(RowsOf(files_->inserted), 1);
    return change_.emplace(NetRows{.came = came, .came_count = came.empty() ? 0 : count});
  }
  if (came.empty()) gone = work_.engine().Stage("FROM " + gone + " AS gone");
  const NetRows net = Net(gone, came, held_, work_.engine());
  return change_.emplace(NetRows{OnlyIfAny(net.gone, net.gone_count),
                                 OnlyIfAny(net.came, net.came_count), net.gone_count,
                                 net.came_count});
}

std::optional<RowValues> InputRows::ValuesOf(const bound::Plan& plan,
                                             const std::vector<bound::Expr>& expressions) const {
  const auto place_of = [&](bound::ColumnId column) {
    const std::string& name = plan[column.rel].As<bound::Read>()->columns.at(column.index).name;
    return static_cast<size_t>(std::ranges::find(used_, name, &Field::name) - used_.begin());
  };
  RowValues values;
  for (const bound::Expr& expression : expressions) {
    const bound::Expr& bare = WithoutIdleCasts(expression);
    const std::vector<bound::ColumnId> columns = ColumnsRead(bare);
    if (std::ranges::any_of(columns,
                            [&](auto column) { return place_of(column) == used_.size(); })) {
      return std::nullopt;
    }
    const bool widens = bare.kind == bound::Expr::Kind::kCast && !bare.try_cast &&
                        HasName({"INTEGER", "BIGINT"}, bare.type.id) && bare.args[0].type.integer();
    const bound::Expr& inner = widens ? bare.args[0] : bare;
    std::optional<Field>& stored = values.stored.emplace_back();
    if (inner.kind == bound::Expr::Kind::kColumn) {
      const Field& field = used_[place_of(inner.column)];
      if (!input_.types.contains(field.name) &&
          input_.table->schema().Find(field.name) != nullptr) {
        stored = field;
      }
    }
    if (bare.kind == bound::Expr::Kind::kColumn) {
      values.sql.push_back(Read(place_of(bare.column)));
      continue;
    }
    const std::optional<std::string> sql = Print(work_.planner().session(), plan, bare);
    if (!sql) return std::nullopt;
    values.sql.push_back(*sql);
    for (const bound::ColumnId column : columns)
      values.reads[NameOf(column)] = Read(place_of(column));
  }
  return values;
}

RowValues InputRows::ValuesOf(const std::vector<std::string>& columns) const {
  RowValues values;
  for (const std::string& name : columns) {
    const auto used = std::ranges::find(used_, name, &Field::name);
    values.sql.push_back(Read(static_cast<size_t>(used - used_.begin())));
    const bool plain = !input_.types.contains(name) && input_.table->schema().Find(name) != nullptr;
    values.stored.push_back(plain ? std::optional(*used) : std::nullopt);
  }
  return values;
}

std::string InputRows::KeysOf(const RowVersions& rows, const RowValues& values) const {
  const std::string all = Both(rows.before, rows.now == rows.before ? "" : rows.now);
  if (all.empty()) return {};
  std::vector<std::string> items;
  items.reserve(values.sql.size());
  for (size_t i = 0; i < values.sql.size(); ++i) items.push_back(fmt::format("k{}", i));
  return Select(items, WithKeys(all, values, "k") + " AS r");
}

std::string InputRows::Tested(const std::string& rows, const std::vector<KeyTest>& tests,
                              bool passing) const {
  if (rows.empty()) return {};
  std::string from = rows;
  std::string joins;
  std::vector<std::string> found;
  for (size_t i = 0; i < tests.size(); ++i) {
    const std::string prefix = fmt::format("t{}_", i);
    const std::string alias = fmt::format("keys{}", i);
    from = WithKeys(from, tests[i].values, prefix);
    const char* kind = !passing ? "ANTI" : tests.size() == 1 ? "SEMI" : "LEFT";
    joins += fmt::format("\n{} JOIN (SELECT *, true AS found FROM {} AS k) AS {} ON {}", kind,
                         tests[i].keys, alias, Match(tests[i], prefix, alias));
    found.push_back(alias + ".found");
  }
  if (passing && tests.size() > 1) joins += "\nWHERE " + Join(found, " OR ");
  return "(" + Select(Quoted(Schema{.fields = held_}.Names(), "r"), from + " AS r" + joins) + ")";
}

std::string InputRows::Lacking(const std::string& rows, const std::vector<KeyTest>& tests) const {
  return tests.empty() ? rows : Tested(rows, tests, /*passing=*/false);
}

Predicate InputRows::FilesOf(const KeyTest& test) const {
  std::vector<std::string> items;
  std::vector<KeyColumn> columns;
  for (size_t i = 0; i < test.values.stored.size(); ++i) {
    const std::optional<Field>& field = test.values.stored[i];
    const auto is_it = [&](const KeyColumn& each) { return each.field.id == field->id; };
    if (!field || std::ranges::any_of(columns, is_it)) continue;
    items.push_back(As(fmt::format("k{}", i), field->name));
    columns.push_back({*field});
  }
  if (columns.empty()) return {};
  return KeyRangeFilter(work_.engine(), Select(items, test.keys + " AS k"), columns);
}

std::string InputRows::Candidates(const Scan& scan, const std::vector<KeyTest>& tests) {
  if (scan.tasks.empty()) return {};
  work_.result().bytes_read += BytesOf(scan);
  if (HasNumberedFiles(scan)) return HeldOf(RelationOf(work_.engine(), *input_.table, scan));
  RowSearch search{.columns = Schema{.fields = used_}.Names()};
  if (input_.skips_unreadable) search.columns.emplace_back(kProblemColumn);
  for (const KeyTest& test : tests) {
    RowSearch::Keys& keys = search.any_of.emplace_back(RowSearch::Keys{.relation = test.keys});
    for (size_t i = 0; i < test.values.stored.size(); ++i) {
      if (const std::optional<Field>& field = test.values.stored[i]) {
        keys.columns[field->name] = fmt::format("k{}", i);
      }
    }
  }
  return HeldOf(work_.engine().Search(scan, AddedColumns(*input_.table), search));
}

RowVersions InputRows::Having(const std::vector<KeyTest>& tests, const Predicate& files) {
  Scan scan = RowsInForce(input_, files);
  if (scan.tasks.size() > 1) {
    Predicate any{.op = Predicate::Op::kOr};
    for (const KeyTest& test : tests) any.children.push_back(FilesOf(test));
    scan = RowsInForce(input_, {.op = Predicate::Op::kAnd, .children = {files, any}});
  }
  std::string held = Candidates(scan, tests);
  if (const std::optional<Field>& field = tests.at(0).values.stored.at(0);
      field && tests.size() == 1 && !held.empty()) {
    const Field& column = held_.at(std::ranges::find(used_, field->id, &Field::id) - used_.begin());
    held = fmt::format("(FROM {} AS r WHERE {})", held,
                       WithinRangeOf(tests[0].keys, "k0", column, work_.engine()));
  }
  const std::string passing = Tested(held, tests, /*passing=*/true);
  RowVersions rows{.now = passing.empty() ? "" : work_.engine().Stage("FROM " + passing + " AS r")};
  rows.before = Both(rows.now, Tested(change().gone, tests, /*passing=*/true));
  if (change().came.empty() || rows.before.empty()) return rows;
  const NetRows net =
      Net(Tested(change().came, tests, /*passing=*/true), rows.before, held_, work_.engine());
  rows.before = OnlyIfAny(net.came, net.came_count);
  return rows;
}

std::string DistinctKeys(const std::vector<std::string>& queries, Engine& engine) {
  return engine.Stage("SELECT DISTINCT * FROM " + Named(Join(queries, "\nUNION ALL\n"), "k"));
}

std::string Both(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return a + b;
  return fmt::format("(FROM {} AS a\nUNION ALL\nFROM {} AS b)", a, b);
}

}  // namespace cupel
