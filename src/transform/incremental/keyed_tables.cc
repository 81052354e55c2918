#include "transform/incremental/keyed_tables.h"

#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "transform/keys/key_lookup.h"
#include "transform/keys/stored_rows.h"

namespace cupel {

std::string UnionOf(const std::vector<std::string>& columns, std::vector<std::string> relations) {
  std::erase(relations, "");
  for (std::string& rows : relations) rows = Select(Quoted(columns), rows + " AS part");
  return Join(relations, "\nUNION ALL\n");
}

KeyedTables::KeyedTables(StepWork& step)
    : work(step),
      engine(work.engine()),
      model(work.model()),
      rules(*model.rules),
      ranking{*model.definition->unique, rules, model.source.is_bronze},
      key(FieldsNamed(rules.kept, rules.key)),
      candidate_columns(rules.kept.fields) {
  candidate_columns.push_back({.name = RowQuery::FateColumn(), .type = {.id = TypeId::kInt}});
  sides.push_back({.target = RowQuery::kKept});
  if (ranking.unique.delete_when) sides.push_back({.target = RowQuery::kDeleted});
}

std::string KeyedTables::Staged(const std::string& query) const {
  const std::string staged = engine.Stage(query);
  return work.Count(staged) == 0 ? "" : staged;
}

std::string KeyedTables::KeysOf(const std::vector<std::string>& relations) const {
  const std::string all = UnionOf(rules.key, relations);
  return all.empty() ? "" : Staged("SELECT DISTINCT * FROM " + Named(all, "keys"));
}

std::string KeyedTables::Candidates(const std::vector<std::string>& relations) const {
  const std::string all = UnionOf(Schema{.fields = candidate_columns}.Names(), relations);
  if (!all.empty()) return "(" + all + ")";
  std::vector<std::string> nulls;
  nulls.reserve(candidate_columns.size());
  for (const Field& field : candidate_columns) {
    nulls.push_back(As(duck::SqlLiteral({}, field.type), field.name));
  }
  return "(SELECT " + Join(nulls, ", ") + " WHERE false)";
}

Scan KeyedTables::FilesWith(const Side& side, const std::string& keys) const {
  return FilesWithKeys(work.target(side.target), Select(Quoted(rules.key), keys + " AS wanted"),
                       rules.key, engine, work.job().written);
}

std::vector<Rivals> KeyedTables::Staying() const {
  std::vector<Rivals> staying;
  staying.reserve(sides.size());
  for (const Side& side : sides) {
    staying.push_back({side.leaving == 0
                           ? side.rivals
                           : "(FROM " + side.rivals + " AS r WHERE NOT " + Leaving() + ")"});
  }
  return staying;
}

void KeyedTables::Settle(size_t side, const RowEdit& edit, int64_t counted) {
  const LoadRows& loads = sides[side].loads;
  const int64_t gained = RemoveLoads(work, sides[side].target, loads, edit) - RowsOf(loads.whole) -
                         (edit.places.empty() ? 0 : work.Count(edit.places));
  Ledger& moved = work.result().moved;
  (side == 0 ? moved.kept : moved.dropped) += gained - counted;
  moved.duplicates -= gained - counted;
}

}  // namespace cupel
