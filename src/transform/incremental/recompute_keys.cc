// The strategies that find a model's stored rows by their keys.
#include <fmt/format.h>

#include <algorithm>

#include "catalog/ledger.h"
#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "transform/incremental/equal_rows.h"
#include "transform/incremental/plan_facts.h"
#include "transform/incremental/query_delta.h"
#include "transform/incremental/ruled_rows.h"
#include "transform/incremental/strategy.h"
#include "transform/rules/apply_rules.h"
#include "transform/rules/unreadable.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

std::vector<std::string> NamesAt(const Schema& schema, const std::vector<size_t>& places) {
  std::vector<std::string> names;
  names.reserve(places.size());
  for (const size_t place : places) names.push_back(schema.fields.at(place).name);
  return names;
}

class Recomputer {
 public:
  Recomputer(const ChangeAnalysis& analysis, StepWork& work)
      : analysis_(analysis),
        work_(work),
        query_(work.model().query),
        engine_(work.engine()),
        change_(work, query_.plan, analysis),
        keys_(analysis.keys) {}

  void Recompute() {
    const std::optional<DrivingRows> changed = change_.Reached();
    if (!changed) return;
    const auto any = [](const auto& each) {
      return !(each.second.before + each.second.now).empty();
    };
    if (std::ranges::any_of(*changed, any) && !FindTouched(*changed)) {
      work_.RebuildInstead("its groups cannot be computed apart");
      return;
    }
    const int64_t count = touched_.empty() ? 0 : work_.Count(touched_);
    work_.result().work = count == 0
                              ? "the change reaches no group"
                              : "recompute " + Counted(count, analysis_.row_wise ? "key" : "group");
    if (count == 0) return;

    const Delta delta = change_.Around(analysis_.slices.empty() ? Sharing(*changed) : *changed);
    if (work_.model().rules && IsRepeatable(query_.plan, query_.plan.root)) {
      const auto rows = [&](const std::optional<Relations>& inputs) {
        return inputs ? std::optional(Query(RowsOfTouched(), *inputs)) : std::nullopt;
      };
      ReplaceRuledRows(work_, rows(delta.gone), rows(delta.came));
    } else if (work_.model().rules) {
      ReplaceJudged(delta);
    } else {
      work_.result().staged = ReplaceRowsOfKeys(
          work_, 0, FindRowsOfKeys(work_, 0, KeyNames(), touched_),
          delta.came ? engine_.Stage(work_.AsStored({RowsOfTouched(), *delta.came})) : "");
    }
  }

 private:
  std::vector<std::string> KeyNames() const { return NamesAt(query_.schema, keys_); }

  // The keys as stored, from a query that has them under `names`.
  std::string KeysSql(const std::string& rows, const std::vector<std::string>& names) const {
    std::vector<std::string> items;
    for (size_t i = 0; i < keys_.size(); ++i) {
      const Field& field = query_.schema.fields.at(keys_[i]);
      items.push_back(
          As(fmt::format("CAST({} AS {})", QuoteName(names[i]), duck::SqlType(field.type)),
             field.name));
    }
    items[0] = "DISTINCT " + items[0];
    return Select(items, Named(rows, "changed"));
  }

  // Of the driver's columns that are keys as they stand, those to find its rows by.
  void FindShared(const TableName& driver, const RowVersions& rows) {
    std::ranges::copy_if(analysis_.shared, std::back_inserter(exact_),
                         [](const Rounding& shared) { return shared.grain == Grain::kExact; });
    if (!analysis_.row_wise || exact_.size() < 2) return;
    std::vector<Field> columns;
    for (size_t i = 0; i < exact_.size(); ++i) {
      columns.push_back(
          {.name = fmt::format("k{}", i), .type = query_.schema.fields[exact_[i].place].type});
    }
    const std::vector<std::string> best =
        Schema{.fields = Locators("(" + SharedOf(driver, rows) + ")", columns, engine_)}.Names();
    std::vector<Rounding> chosen;
    for (size_t i = 0; i < exact_.size(); ++i) {
      if (best.empty() || HasName(best, columns[i].name)) chosen.push_back(exact_[i]);
    }
    exact_ = std::move(chosen);
  }

  RowValues SharedValues(const TableName& driver) {
    std::vector<std::string> columns;
    columns.reserve(exact_.size());
    for (const Rounding& shared : exact_) columns.push_back(shared.column);
    return change_.input(driver).ValuesOf(columns);
  }

  std::string SharedOf(const TableName& driver, const RowVersions& rows) {
    return change_.input(driver).KeysOf(rows, SharedValues(driver));
  }

  bool FindTouched(const DrivingRows& changed) {
    if (!analysis_.slices.empty()) {
      touched_ = engine_.Stage(KeysSql("FROM " + change_.slices() + " AS k", {"k0"}));
      return true;
    }
    const auto& [driver, rows] = *changed.begin();
    FindShared(driver, rows);
    if (!exact_.empty()) shared_ = DistinctKeys({SharedOf(driver, rows)}, engine_);
    // The driving rows tell such keys by themselves, whatever their lookups give.
    if (!exact_.empty() &&
        (analysis_.row_wise || !analysis_.repeatable || exact_.size() == keys_.size())) {
      keys_.clear();
      std::vector<std::string> names;
      for (const Rounding& shared : exact_) {
        names.push_back(fmt::format("k{}", keys_.size()));
        keys_.push_back(shared.place);
      }
      touched_ = engine_.Stage(KeysSql("FROM " + shared_ + " AS k", names));
      return true;
    }
    return AskQueryForTouched(change_.Around(changed));
  }

  // Where it can, it takes the keys from the user's own query.
  bool AskQueryForTouched(const Delta& delta) {
    std::string rows = query_.sql;
    std::vector<std::string> names = KeyNames();
    if (!analysis_.shows_every_key) {
      const auto printed =
          PrintRows(work_.planner().session(), query_.plan, analysis_.rows.value());
      if (!printed) return false;
      rows = printed->sql;
      for (size_t i = 0; i < names.size(); ++i) names[i] = KeyName(i);
    }
    for (const std::optional<Relations>& inputs : {delta.gone, delta.came}) {
      if (!inputs) continue;
      const std::string keys = engine_.Stage({KeysSql(rows, names), *inputs});
      touched_ = touched_.empty()
                     ? keys
                     : DistinctKeys({"FROM " + Both(touched_, keys) + " AS k"}, engine_);
    }
    return true;
  }

  // Lets through the files of a driver that may share a rounded key with its changed rows.
  Predicate FilesSharing(InputRows& driver, const RowVersions& changed) const {
    std::vector<KeyColumn> columns;
    for (const Rounding& shared : analysis_.shared) {
      const Field* field = driver.input().table->schema().Find(shared.column);
      if (field == nullptr || shared.grain == Grain::kExact ||
          driver.input().types.contains(field->name)) {
        continue;
      }
      columns.push_back({*field, shared.grain});
    }
    if (columns.empty()) return {};
    return KeyRangeFilter(
        engine_, "FROM " + driver.AsRead(Both(changed.before, changed.now)) + " AS changed",
        columns);
  }

  // The driving rows of the touched keys. Those of other keys may be among them, and incomplete.
  DrivingRows Sharing(const DrivingRows& changed) {
    DrivingRows rows;
    for (const auto& [name, versions] : changed) {
      InputRows& driver = change_.input(name);
      const Predicate files = FilesSharing(driver, versions);
      if (!exact_.empty()) {
        rows[name] = driver.Having({{SharedValues(name), shared_, /*nulls_match=*/true}}, files);
      } else {
        rows[name].now = rows[name].before = driver.Held(RowsInForce(driver.input(), files));
        if (driver.files() != nullptr && work_.model().rules) {
          rows[name].before = driver.Held(RowsBefore(driver.input(), *driver.files(), files));
        }
      }
      if (!work_.model().rules) rows[name].before.clear();
    }
    return rows;
  }

  // The query's rows that have one of the touched keys.
  std::string RowsOfTouched() const {
    std::vector<std::string> matches;
    for (const size_t key : keys_) {
      const Field& field = query_.schema.fields.at(key);
      matches.push_back(fmt::format("CAST(r.{0} AS {1}) IS NOT DISTINCT FROM touched.{0}",
                                    QuoteName(field.name), duck::SqlType(field.type)));
    }
    return fmt::format("SELECT * FROM {}\nSEMI JOIN {} AS touched ON {}", Named(query_.sql, "r"),
                       touched_, Join(matches, " AND "));
  }

  // The ledger of the rows that go is found by running the rules over them again.
  void ReplaceJudged(const Delta& delta) {
    const Ledger gone = delta.gone ? CountFates({work_.model(), {RowsOfTouched(), *delta.gone}},
                                                engine_, work_.planner())
                                   : EmptyLedger(*work_.model().definition);
    const RowsOfKeys kept = FindRowsOfKeys(work_, 0, KeyNames(), touched_);
    const RowsOfKeys quarantined =
        FindRowsOfKeys(work_, 1, KeyNames(), touched_,
                       fmt::format("r.{}[1] <> {}", kReasonsColumn, QuoteText(kUnreadable)));
    if (kept.count != gone.kept || quarantined.count != gone.quarantined) {
      work_.RebuildInstead("its stored rows are not what its rules gave before");
      return;
    }
    ReplaceRowsOfKeys(work_, 0, kept, "");
    ReplaceRowsOfKeys(work_, 1, quarantined, "");
    work_.result().moved = Ledger() - gone;
    if (delta.came) work_.Store({RowsOfTouched(), *delta.came}, StoredRows::kStay, std::nullopt);
  }

  const ChangeAnalysis& analysis_;
  StepWork& work_;
  const ModelQuery& query_;
  Engine& engine_;
  QueryChange change_;
  std::vector<size_t> keys_;     // Those of the analysis, or some of them.
  std::vector<Rounding> exact_;  // See FindShared.
  std::string shared_;           // Their values in the changed rows.
  std::string touched_;          // The keys to recompute.
};

}  // namespace

void Carry(const RecomputeKeys& recompute, StepWork& work) {
  Recomputer(recompute.analysis, work).Recompute();
}

void Carry(const MergeGroups& merge, StepWork& work) {
  const ModelQuery& query = work.model().query;
  const std::optional<Delta> delta = DeltaOfQuery(work, query.plan, merge.analysis);
  if (!delta) return;
  const std::string fresh =
      delta->came ? work.engine().Stage(work.AsStored({query.sql, *delta->came})) : "";
  const int64_t groups = fresh.empty() ? 0 : work.Count(fresh);
  work.result().work = groups == 0 ? "the new rows reach no group"
                                   : "merge the new rows into " + Counted(groups, "group");
  if (groups == 0) return;

  std::vector<std::string> items;
  std::vector<std::string> group_by;
  for (size_t i = 0; i < query.schema.fields.size(); ++i) {
    const Field& field = query.schema.fields[i];
    const std::string& merger = merge.analysis.mergers.value().at(i);
    const std::string column = QuoteName(field.name);
    if (merger.empty()) group_by.push_back(column);
    const std::string merged =
        fmt::format("CAST({}({}) AS {})", merger, column, duck::SqlType(field.type));
    items.push_back(As(merger.empty() ? column : merged, field.name));
  }
  const RowsOfKeys stored =
      FindRowsOfKeys(work, 0, NamesAt(query.schema, merge.analysis.keys), fresh);
  std::string came = fresh;
  if (stored.count > 0) {
    const std::string old = "(" + Select(Quoted(query.schema.Names()), stored.rows + " AS r") + ")";
    came = work.engine().Stage(Select(items, Both(old, fresh) + " AS parts") +
                               (group_by.empty() ? "" : "\nGROUP BY " + Join(group_by, ", ")));
  }
  work.result().staged = ReplaceRowsOfKeys(work, 0, stored, came);
}

}  // namespace cupel
