#include "transform/incremental/ruled_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/ledger.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/incremental/equal_rows.h"
#include "transform/incremental/keyed_rows.h"
#include "transform/incremental/load_rows.h"

namespace cupel {
namespace {

// Whether a table's rows are what the query's result is made of, and not looked up for them.
bool Leads(const bound::Plan& plan, bound::RelId id, const TableName& table) {
  const bound::Rel& rel = plan[id];
  if (const auto* read = rel.As<bound::Read>()) return read->table == table;
  if (const auto* join = rel.As<bound::Join>()) {
    return Leads(plan, rel.inputs.at(join->kind == bound::Join::Kind::kRight ? 1 : 0), table);
  }
  return std::ranges::any_of(rel.inputs, [&](auto input) { return Leads(plan, input, table); });
}

// Completes "…, as …".
std::string WhatChanged(const Model& model, const Standing& standing) {
  std::vector<std::string> causes;
  for (const TableName& name : ChangedInputs(*standing.before, standing.now)) {
    const auto was = standing.before->inputs.find(name);
    const bool republished =
        was != standing.before->inputs.end() &&
        !std::ranges::includes(was->second.superseded, standing.now.inputs.at(name).superseded);
    causes.push_back(model.row_inputs.contains(name) ? "the lookup " + name.ToString() + " changed"
                     : republished ? "a file of " + name.ToString() + " was republished"
                                   : name.ToString() + " changed");
  }
  return causes.empty() ? "its rules changed" : Join(causes, " and ");
}

class Replacer {
 public:
  Replacer(StepWork& work, const Model& before, std::optional<Query> gone,
           std::optional<Query> came)
      : work_(work),
        engine_(work.engine()),
        result_(work.result()),
        model_(work.model()),
        before_(before),
        gone_(WithWholeLookups(before, std::move(gone))),
        came_(WithWholeLookups(model_, std::move(came))) {}

  // `loads` are as in Delta::gone_loads.
  void Replace(const std::set<LoadId>& loads) {
    const Standing& standing = work_.job().standing;
    const std::optional<Unique>& unique = model_.definition->unique;
    const bool by_load =
        !loads.empty() && (!unique || (model_.source.is_bronze && !model_.definition->explode)) &&
        TellsLoads(model_.rules->kept) && model_.rules->kept.Find(kRowColumn) != nullptr;
    int64_t gone = 0;
    if (by_load) {
      gone = ReplaceLoads(loads);
    } else if (gone_ || (unique && HidesRepeats(*unique) && standing.total.duplicates > 0)) {
      gone = ReplaceByValue();
    } else if (came_) {
      work_.Store(*came_, StoredRows::kStay, CountOfCame());
    }
    result_.rejudged = result_.rejudged || !TakesOnlyNewRows(by_load);
    const int64_t came = result_.taken.rows_in;
    result_.work = fmt::format(
        "{}, as {}",
        gone + came == 0 ? "no row changes"
        : gone == 0 ? "add " + Counted(came, "row")
                    : fmt::format("replace {} with {}", Counted(gone, "row"), FormatCount(came)),
        WhatChanged(model_, standing));
  }

 private:
  // A rule's subquery sees all of a table, even one of which the query is given a part.
  std::optional<Query> WithWholeLookups(const Model& model, std::optional<Query> rows) const {
    if (!rows || model.definition->from || model.row_inputs.empty()) return rows;
    Query staged{"FROM " + engine_.Stage(*rows) + " AS given", rows->inputs};
    for (const auto& [name, relation] : work_.Over({})) staged.inputs[name] = relation;
    return staged;
  }

  std::optional<int64_t> CountOfCame() const {
    const std::optional<TableName>& from = model_.definition->from;
    if (!from || model_.definition->explode) return std::nullopt;
    return work_.Count(came_.value().inputs.at(*from));
  }

  bool TakesOnlyNewRows(bool by_load) const {
    const Standing& standing = work_.job().standing;
    if (const std::optional<TableName>& from = model_.definition->from) {
      const bool came_back = !std::ranges::includes(standing.now.inputs.at(*from).superseded,
                                                    standing.before->inputs.at(*from).superseded);
      return !came_back && (!gone_ || (by_load && model_.source.is_bronze));
    }
    const auto leads = [&](const auto& change) {
      return Leads(model_.query.plan, model_.query.plan.root, change.first);
    };
    return !gone_ ||
           (!model_.definition->unique && std::ranges::all_of(work_.job().changes, leads));
  }

  void TakeOutOfLedger(const JudgedRows& gone) {
    result_.moved = result_.moved - gone.ledger;
    result_.held_deletes -= gone.held_deletes;
  }

  // Each of these two returns how many rows have gone.
  int64_t ReplaceLoads(const std::set<LoadId>& loads) {
    const bool failed = std::ranges::any_of(work_.job().standing.total.rules, [](const auto& rule) {
      return rule.first.starts_with("error:") && rule.second > 0;
    });
    const JudgedRows gone =
        TallyRows({before_, gone_.value()}, failed ? Values::kMayFail : Values::kSound, engine_,
                  work_.planner());
    TakeOutOfLedger(gone);
    const auto remove = [&](size_t target, int64_t expected) {
      const LoadRows rows = FindLoads(work_.target(target), loads, engine_);
      if (rows.count != expected) return work_.RebuildInstead(kNotAsStored);
      RemoveLoads(work_, target, rows, {rows.mixed, rows.places});
    };
    remove(RowQuery::kQuarantined, gone.ledger.quarantined);
    if (!model_.definition->unique) remove(RowQuery::kKept, gone.ledger.kept);
    if (result_.instead) return 0;
    if (model_.definition->unique) {
      ReplaceKeyedLoads(work_, loads, gone, came_);
    } else if (came_) {
      work_.Store(*came_, StoredRows::kStay, CountOfCame());
    }
    return gone.ledger.rows_in;
  }

  int64_t ReplaceByValue() {
    JudgedRows gone;
    JudgedRows came;
    if (gone_) gone = JudgeRows({before_, *gone_}, Judging::kToCompare, engine_, work_.planner());
    if (came_) {
      came =
          JudgeRows({model_, *came_, CountOfCame()}, Judging::kToStore, engine_, work_.planner());
    }
    TakeOutOfLedger(gone);
    result_.taken = result_.taken + came.ledger;
    result_.held_deletes += came.held_deletes;

    const NetRows quarantine =
        ReplaceEqualRows(work_, RowQuery::kQuarantined, gone.quarantined, came.quarantined);
    if (result_.instead) return 0;
    TableMoves table;
    if (model_.definition->unique) {
      table = ReplaceKeyedRows(work_, gone, came);
      result_.rejudged = true;
    } else {
      const NetRows net =
          ReplaceEqualRows(work_, RowQuery::kKept, gone.candidates, came.candidates);
      table = {net.gone, net.came};
    }
    if (quarantine.came_count > 0)
      result_.moved_to_quarantine += Shared(table.left, quarantine.came);
    if (quarantine.gone_count > 0)
      result_.moved_to_silver += Shared(quarantine.gone, table.entered);
    return gone.ledger.rows_in;
  }

  // How many source rows are in both.
  int64_t Shared(const std::string& a, const std::string& b) const {
    for (const Schema* schema : {&model_.rules->kept, &model_.rules->quarantine}) {
      if (schema->Find(kLoadIdColumn) == nullptr || schema->Find(kRowColumn) == nullptr) return 0;
    }
    if (a.empty() || b.empty()) return 0;
    return work_.Count(fmt::format("(FROM {} AS a SEMI JOIN {} AS b USING ({}))", a, b,
                                   QuoteNames(model_.rules->ids)));
  }

  StepWork& work_;
  Engine& engine_;
  StepResult& result_;
  const Model& model_;
  const Model& before_;
  const std::optional<Query> gone_;
  const std::optional<Query> came_;
};

// Why rows that one model judged cannot be replaced by another's, a few at a time.
std::string WhyUnlike(const Model& before, const Model& now) {
  for (const Model* model : {&before, &now}) {
    const std::optional<TableName>& from = model->definition->from;
    if (from && model->row_inputs.contains(*from)) {
      return "it also looks up its own input, " + from->ToString();
    }
  }
  const auto same = [](const Schema& a, const Schema& b) {
    return std::ranges::equal(a.fields, b.fields, [](const Field& x, const Field& y) {
      return x.name == y.name && SameType(x.type, y.type);
    });
  };
  const bool alike = same(before.rules->kept, now.rules->kept) &&
                     same(before.rules->quarantine, now.rules->quarantine);
  return alike ? "" : "its columns changed";
}

}  // namespace

std::string WhyRowsStay(const Model& model) {
  const RowQuery& rules = model.rules.value();
  const bool varies = rules.volatile_rows || !rules.volatile_columns.empty();
  return varies ? "its rules depend on the clock or on chance" : "";
}

void ReplaceRuledRows(StepWork& work, const Delta& delta) {
  const Model& before = delta.before != nullptr ? *delta.before : work.model();
  if (std::string reason = WhyUnlike(before, work.model()); !reason.empty()) {
    return work.RebuildInstead(std::move(reason));
  }
  const auto rows = [](const Model& model, const std::optional<Relations>& inputs) {
    return inputs ? std::optional(Query(model.query.sql, *inputs)) : std::nullopt;
  };
  Replacer(work, before, rows(before, delta.gone), rows(work.model(), delta.came))
      .Replace(delta.gone_loads);
}

void ReplaceRuledRows(StepWork& work, const std::optional<Query>& gone,
                      const std::optional<Query>& came, const Model* before) {
  Replacer(work, before != nullptr ? *before : work.model(), gone, came).Replace({});
}

}  // namespace cupel
