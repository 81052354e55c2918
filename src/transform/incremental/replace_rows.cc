// The strategies for a model whose rows count one by one.
#include <fmt/format.h>

#include "base/text.h"
#include "transform/incremental/equal_rows.h"
#include "transform/incremental/query_delta.h"
#include "transform/incremental/ruled_rows.h"
#include "transform/incremental/strategy.h"

namespace cupel {

void Carry(const AppendRows& append, StepWork& work) {
  const Model& model = work.model();
  if (model.definition->from) {
    const Scans inserted = work.Changed({*model.definition->from}, {&ChangeSet::inserted});
    if (inserted.begin()->second.tasks.empty()) return;
    work.Store({model.query.sql, work.Over(inserted)}, StoredRows::kStay, work.RowsGiven(inserted));
    return;
  }
  const std::optional<Delta> delta = DeltaOfQuery(work, model.query.plan, append.analysis);
  if (delta && delta->came)
    work.Store({model.query.sql, *delta->came}, StoredRows::kStay, std::nullopt);
  work.result().work = "append the new rows";
}

void Carry(const ReplaceRows& replace, StepWork& work) {
  const Model& model = work.model();
  const std::optional<Delta> delta = model.definition->from
                                         ? DeltaOfTable(work)
                                         : DeltaOfQuery(work, model.query.plan, replace.analysis);
  if (!delta) return;
  if (model.rules) {
    ReplaceRuledRows(work, *delta);
    return;
  }
  if (!delta->gone && delta->came) {
    const int64_t rows = work.Write(0, work.AsStored({model.query.sql, *delta->came}));
    work.result().work = "append " + Counted(rows, "row");
    return;
  }
  const auto stage = [&](const std::optional<Relations>& inputs) {
    return inputs ? work.engine().Stage(work.AsStored({model.query.sql, *inputs})) : "";
  };
  const NetRows net = ReplaceEqualRows(work, 0, stage(delta->gone), stage(delta->came));
  work.result().staged = net;
  work.result().work = net.gone_count + net.came_count == 0
                           ? "the change reaches no row"
                           : fmt::format("remove {} and add {}", Counted(net.gone_count, "row"),
                                         FormatCount(net.came_count));
}

}  // namespace cupel
