#include "transform/incremental/rejudged_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/incremental/rule_probe.h"
#include "transform/incremental/ways.h"
#include "transform/keys/key_range_filter.h"
#include "transform/keys/stored_rows.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

constexpr size_t kMostLoads = 10'000;

// The model's definition, with no more than the probe needs.
DerivedTable WithRulesOf(const RuleProbe& probe, DerivedTable table) {
  table.rules = probe.rules;
  if (table.unique && std::ranges::none_of(table.rules, &Rule::skip_deletes)) {
    table.unique->delete_when.reset();
  }
  return table;
}

const Condition& RuleNamed(const RowQuery& query, const std::string& name) {
  return *std::ranges::find_if(query.conditions, [&](const Condition& condition) {
    return condition.kind == Condition::Kind::kRule && condition.name == name;
  });
}

std::string Meets(const RowQuery& query, const Condition& condition) {
  return fmt::format("(({} & {}) <> 0)", QuoteName(query.masks.at(condition.mask)), condition.bit);
}

// 0 for a row that may be judged otherwise, and else -1.
std::string RouteSql(const RuleProbe& probe, const RowQuery& query) {
  const auto matches = [&](const std::string& name) {
    return name.empty() ? "false" : Meets(query, RuleNamed(query, name));
  };
  std::string sql = "CASE";
  for (const RuleProbe::Pair& pair : probe.compared) {
    sql += fmt::format("\nWHEN {} <> {} THEN 0", matches(pair.before), matches(pair.now));
    for (const Condition& condition : query.conditions) {
      if (condition.name != "error:" + pair.before && condition.name != "error:" + pair.now)
        continue;
      sql += fmt::format("\nWHEN {} THEN 0", Meets(query, condition));
    }
  }
  return sql + "\nELSE -1 END";
}

bool RowsMeet(const bound::Plan& plan) {
  return std::ranges::any_of(plan.rels, [](const bound::Rel& rel) {
    return rel.As<bound::Aggregate>() != nullptr || rel.As<bound::Window>() != nullptr ||
           rel.As<bound::Distinct>() != nullptr;
  });
}

class Finder {
 public:
  Finder(StepWork& work, const std::vector<Rule>& before)
      : work_(work),
        model_(work.model()),
        engine_(work.engine()),
        probe_(ProbeOf(before, *model_.definition)),
        table_(WithRulesOf(probe_, *model_.definition)) {}

  std::optional<RejudgedRows> Find() {
    if (probe_.compared.empty()) return RejudgedRows{};
    ChooseLocators();
    if (locators_.empty()) return Refuse("its rows have no plain column to find them by");
    ReadInputs();
    const RouteResult pass = Probe();
    if (!CountsAgree(pass.tally)) return Refuse("its ledger is not what the earlier ones give");
    const RouteResult::Branch& found = pass.branches[0];
    if (found.rows == 0) return RejudgedRows{};
    if (AreMost(found.rows)) return Refuse("that bears on most of its rows");
    RejudgedRows rejudged{.rows = engine_.Stage(RowsLike(found.relation))};
    rejudged.count = work_.Count(rejudged.rows);
    if (rejudged.count < found.rows || AreMost(rejudged.count)) {
      return Refuse("the rows that this bears on cannot be told from the others");
    }
    return rejudged;
  }

 private:
  std::optional<RejudgedRows> Refuse(std::string reason) {
    work_.RebuildInstead(std::move(reason));
    return std::nullopt;
  }

  bool AreMost(int64_t rows) const {
    const Ledger& total = work_.job().standing.total;
    return rows > kRowsWorthRebuilding && 2 * rows > total.rows_in - total.superseded;
  }

  // The columns by which the rows are found again. Any would be right, as a row too many is judged
  // the same twice; those that the probe reads anyway let in few, and cost nothing.
  void ChooseLocators() {
    const RowQuery& rules = *model_.rules;
    const auto plain = [&](const Field& field) {
      return !field.type.nested() && rules.quarantine.Find(field.name) != nullptr &&
             !rules.quarantine_types.contains(field.name) && field.name != kReasonsColumn;
    };
    const Schema source{.fields = model_.source.columns};
    std::vector<std::string> names = {kLoadIdColumn, kRowColumn};
    if (source.Find(kLoadIdColumn) == nullptr || source.Find(kRowColumn) == nullptr) {
      names = probe_.mentioned;
      if (table_.select) AddNamesIn(*table_.select, names);
      for (const Lookup& lookup : table_.lookups) {
        for (const auto& [value, column] : lookup.on) AddNamesIn(value, names);
      }
    }
    for (const Field& field : source.fields) {
      if (HasName(names, field.name)) locators_.push_back(field);
    }
    if (locators_.empty() || !std::ranges::all_of(locators_, plain)) locators_ = source.fields;
    std::erase_if(locators_, [&](const Field& field) { return !plain(field); });
  }

  void ReadInputs() {
    Scans all;
    for (const auto& [name, input] : model_.inputs) all[name] = RowsInForce(input);
    source_.inputs = work_.Over(all);
    source_.sql = table_.from ? source_.inputs.at(*table_.from) : "(\n" + model_.query.sql + "\n)";
    if (table_.from) source_.inputs.erase(*table_.from);
    if (RowsMeet(model_.query.plan))
      source_.sql = engine_.Stage({model_.query.sql, source_.inputs});
  }

  // Stages the locators of the rows that are found. Nothing is filtered in SQL, where the engine
  // could skip an expression that fails for the table's own pass.
  RouteResult Probe(bool guarded) {
    const bool native = model_.options.engine == EngineKind::kTrino;
    query_ = BuildRowQuery(table_, model_.source,
                           {.guarded = guarded, .native = native, .kernels = !native},
                           work_.planner().session());
    RouteJob job{.route_column = Inner("route"), .branches = {{}}, .tally_columns = query_.masks};
    std::vector<std::string> items = Quoted(query_.masks);
    for (const Field& field : locators_) {
      const auto place = query_.quarantine.Find(field.name) - query_.quarantine.fields.data();
      items.push_back(As(QuoteName(query_.quarantine_columns.at(place)), field.name));
      job.branches[0].columns.push_back(field.name);
    }
    items.push_back(As(RouteSql(probe_, query_), job.route_column));
    job.query = {Select(items, Named(query_.Over(source_.sql), "probed")), source_.inputs};
    return engine_.Route(job);
  }

  RouteResult Probe() {
    try {
      return Probe(/*guarded=*/false);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kData) throw;
      return Probe(/*guarded=*/true);
    }
  }

  // Whether each earlier rule has matched as many rows now as the ledger has for it.
  bool CountsAgree(const Tally& tally) const {
    const auto& stored = work_.job().standing.total.rules;
    return std::ranges::all_of(probe_.compared, [&](const RuleProbe::Pair& pair) {
      if (pair.before.empty()) return true;
      const Condition& rule = RuleNamed(query_, pair.before);
      int64_t matched = 0;
      for (const auto& [masks, rows] : tally) {
        if ((masks.at(rule.mask) & rule.bit) != 0) matched += rows;
      }
      return std::ranges::count(stored, std::pair(pair.counted_as, matched)) == 1;
    });
  }

  // Lets through the files of the `from:` table that may hold one of the rows.
  Predicate FilesWith(const std::string& found) {
    const Schema& schema = model_.inputs.at(*table_.from).table->schema();
    std::vector<KeyColumn> columns;
    for (const Field& field : locators_) {
      if (const Field* stored = schema.Find(field.name)) columns.push_back({*stored});
    }
    Predicate filter = KeyRangeFilter(engine_, "FROM " + found + " AS found", columns);
    const auto load = std::ranges::find_if(columns, [](const KeyColumn& column) {
      return column.field.name == kLoadIdColumn && column.field.type.id == TypeId::kLong;
    });
    if (load == columns.end()) return filter;
    const Rows ids = engine_.Fetch(fmt::format("SELECT DISTINCT {} FROM {} AS found LIMIT {}",
                                               kLoadIdColumn, found, kMostLoads + 1));
    if (ids.size() > kMostLoads) return filter;
    Predicate loads{.op = Predicate::Op::kIn, .field_id = load->field.id};
    for (size_t i = 0; i < ids.size(); ++i) {
      if (!ids.cells[i][0]) return filter;
      loads.values.emplace_back(ids.Integer(i, 0));
    }
    return {.op = Predicate::Op::kAnd, .children = {std::move(filter), std::move(loads)}};
  }

  // Every row whose locators are among those in `found`.
  Query RowsLike(const std::string& found) {
    Query rows = source_;
    if (table_.from) {
      const TableInput& input = model_.inputs.at(*table_.from);
      rows = RelationOf(engine_, input, RowsInForce(input, FilesWith(found)));
    }
    rows.sql = "SELECT r.* FROM " + rows.sql + " AS r" + WithKeyIn(found, locators_, engine_);
    return rows;
  }

  StepWork& work_;
  const Model& model_;
  Engine& engine_;
  const RuleProbe probe_;
  const DerivedTable table_;
  std::vector<Field> locators_;
  Query source_;    // Its SQL is a relation of all that the rules are given.
  RowQuery query_;  // The probe, as it last ran.
};

}  // namespace

std::optional<RejudgedRows> FindRejudgedRows(StepWork& work, const std::vector<Rule>& before) {
  return Finder(work, before).Find();
}

}  // namespace cupel
