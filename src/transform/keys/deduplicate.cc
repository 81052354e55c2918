#include "transform/keys/deduplicate.h"

#include "transform/incremental/edit_rows.h"
#include "transform/keys/standings.h"
#include "transform/keys/stored_rows.h"

namespace cupel {
namespace {

// The candidates are only the new rows whose key repeats, so fewer files may hold their keys.
Rivals RivalsOf(const Deduplication& job, KeyedTable& keyed, Engine& engine) {
  const std::vector<Field> key = FieldsNamed(job.query.kept, job.query.key);
  keyed.stored =
      WithinKeyRanges(*keyed.table, std::move(keyed.stored), job.candidates, key, engine);
  if (keyed.stored.tasks.empty()) return {};
  // Where values break ties, every column is read.
  if (!job.has_arrival) return {RowsWithKeys(keyed.stored, job.candidates, key, engine)};
  const std::vector<std::string> deciding = DecidingColumns({job.unique, job.query});
  return {"(SELECT * FROM " + StoredWithKeyIn(keyed.stored, deciding, job.candidates, key, engine) +
          ")"};
}

}  // namespace

void Deduplicate(const Deduplication& job, std::vector<KeyedTable>& tables, Engine& engine) {
  std::vector<Rivals> rivals;
  rivals.reserve(tables.size());
  for (KeyedTable& keyed : tables) rivals.push_back(RivalsOf(job, keyed, engine));
  const Standings standings({job.unique, job.query, job.has_arrival}, job.candidates, rivals,
                            engine);
  for (size_t side = 0; side < tables.size(); ++side) {
    KeyedTable& keyed = tables[side];
    const Standings::Counts& counts = standings.counts(side);
    keyed.won += counts.won;
    keyed.lost += counts.lost;
    keyed.displaced += counts.displaced;
    RowEdit edit = standings.EditOf(side, keyed.stored);
    if (side == 0 && !edit.added) edit.added = Query(standings.Winners(side));
    keyed.change = EditRows(*keyed.table, edit, engine, job.written).change;
  }
}

}  // namespace cupel
