#include "transform/rules/row_query.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "engine/duckdb/types.h"
#include "project/yaml.h"
#include "sql/compose.h"
#include "sql/edits.h"
#include "sql/kernels.h"
#include "sql/references.h"
#include "table/provenance.h"
#include "transform/rules/assign_fate.h"
#include "transform/rules/explode.h"
#include "transform/rules/row_layers.h"
#include "transform/rules/unreadable.h"

namespace cupel {
namespace {

using Outcome = Rule::Outcome;
using NamedExpressions = std::vector<std::pair<std::string, RowExpression>>;

// Stacks the layers: input, lookups, selected, each fix, rules, masks, judged.
class Builder {
 public:
  Builder(const DerivedTable& table, const RowSource& source, const RowOptions& options,
          duck::Session& session)
      : table_(table),
        source_(source),
        session_(session),
        native_(options.native),
        guarded_(options.guarded),
        kernels_(options.kernels),
        layers_(session_, source.stand_in, query_),
        exploded_(table.explode ? ExplodeRows(*table.explode, session_, source_, layers_, query_)
                                : ""),
        scope_(source.alias, InputNames(), source_.json_columns),
        volatile_(options.volatile_inputs) {}

  RowQuery Build() {
    if (table_.explode) scope_.LeaveOutOfStar(exploded_);
    ReadInput();
    for (size_t i = 0; i < table_.lookups.size(); ++i)
      LookUp(table_.lookups[i], source_.lookups.at(i).first, source_.lookups[i].second);
    SelectColumns();
    for (const Rule& rule : table_.rules) {
      if (rule.then == Outcome::kFix) Fix(rule);
    }
    TryRules();
    AssignFate({.table = table_,
                .source = source_,
                .selected = selected_,
                .generated = GeneratedNames(),
                .order_columns = order_columns_,
                .volatile_names = volatile_},
               session_, layers_, query_);
    SettleNamesAtStake();
    query_.ids = {kLoadIdColumn, kRowColumn};
    if (table_.explode) query_.ids.emplace_back(kItemColumn);
    query_.quarantine_json = source_.json_columns;
    if (kernels_) layers_.UseKernels();
    return std::move(query_);
  }

 private:
  bool Has(const std::string& column) const {
    return std::ranges::any_of(source_.columns,
                               [&](const Field& field) { return SameName(field.name, column); });
  }

  std::vector<std::string> InputNames() const {
    std::vector<std::string> names = Schema{.fields = source_.columns}.Names();
    for (const auto& [name, type] : table_.optional_columns) {
      if (!Has(name)) names.push_back(name);
    }
    return names;
  }

  bool HasFlags() const {
    return std::ranges::count(table_.rules, Outcome::kFlag, &Rule::then) > 0;
  }

  // For the next layer.
  std::string Value(const RowExpression& expression) {
    if (!guarded_) return expression.sql;
    layers_.Prepare(expression.probes);
    return expression.guarded;
  }

  void NoteOtherTables(const Snippet& resolved, const std::vector<std::string>& reads) {
    sql::References references;
    sql::AddReferences(session_, resolved.tree, references);
    Append(query_.subquery_tables, references.tables);
    for (size_t i = 0; i < query_.lookups.size(); ++i) {
      std::vector<std::string>& read = query_.lookups[i].columns;
      for (const InputColumn& column : scope_.columns()) {
        if (column.table != table_.lookups[i].alias || HasName(read, column.name)) continue;
        if (HasName(reads, column.carried()) || (column.visible && HasName(reads, column.name))) {
          read.push_back(column.name);
        }
      }
    }
  }

  RowExpression Compile(const Snippet& resolved, const UserSql& written, const std::string& what,
                        const ExpressionForm& form) {
    const std::string prefix = Inner(fmt::format("try {}", expressions_++));
    RowExpression expression = CompileExpression(session_, resolved, written, what, form,
                                                 guarded_ ? std::optional(prefix) : std::nullopt);
    query_.reads_members = query_.reads_members || scope_.HasJson(expression.reads);
    NoteOtherTables(resolved, expression.reads);
    for (const std::string& name : expression.reads) {
      expression.is_volatile |= HasName(volatile_, name);
      if (HasName(selected_, name)) continue;
      const auto column = std::ranges::find(scope_.columns(), name, &InputColumn::carried);
      query_.names_read.push_back(column == scope_.columns().end() ? name : column->name);
    }
    return expression;
  }

  RowExpression CompileText(const UserSql& sql, const std::string& what,
                            const ExpressionForm& form) {
    return Compile(scope_.Resolve(session_, ParseUserExpression(session_, sql, what)), sql, what,
                   form);
  }

  // True of the rows on which the expression means something: those that could be read, and whose
  // columns that it reads could be computed.
  std::string Sound(const RowExpression& expression) const {
    std::string test = readable_;
    for (const auto& [column, failure] : failures_) {
      if (HasName(expression.reads, column)) test += QuoteName(failure) + " = 0 AND ";
    }
    return test;
  }

  // Adds the item that marks the rows on which an expression fails, and returns its column.
  std::string NoteFailure(const RowExpression& expression, const std::string& name,
                          const std::string& only, std::vector<std::string>& items) {
    if (!guarded_ || expression.failed.empty()) return {};
    items.push_back(layers_.Define(
        {.name = "error:" + ReplaceAll(name, "|", "/"), .kind = Condition::Kind::kError},
        only + "(" + expression.failed + ")"));
    return query_.conditions.back().column;
  }

  void ReadInput() {
    std::vector<std::string> items;
    for (const InputColumn& column : scope_.columns()) {
      std::string value = "source." + QuoteName(column.name);
      for (const auto& [name, type] : table_.optional_columns) {
        if (SameName(name, column.name) && !Has(name)) value = "CAST(NULL AS " + type + ")";
      }
      Append(items, {As(value, column.name), As(value, column.carried())});
    }
    items.push_back(As("true", kAlwaysColumn));
    if (source_.is_bronze && Has(kProblemColumn)) {
      items.push_back(layers_.Define({.name = kUnreadable, .kind = Condition::Kind::kError},
                                     "source." + QuoteName(kProblemColumn) + " IS NOT NULL"));
      readable_ = QuoteName(query_.conditions.back().column) + " = 0 AND ";
    }
    layers_.Push(items, "source");
    if (table_.optional_columns.empty()) return;
    try {
      session_.Describe("FROM " + layers_.Top());
    } catch (const Error& error) {
      FailInSql(error, {.origin = table_.key_origins.at("optional")}, "optional");
    }
  }

  void LookUp(const Lookup& lookup, const Schema& other,
              const std::vector<JsonColumn>& json_columns) {
    const std::string what = "the lookup of " + lookup.table.ToString();
    std::vector<std::string> keys = {"*"};
    std::vector<std::string> matches;
    LookupUse use;
    for (const auto& [value, column] : lookup.on) {
      const Field* field = other.Find(column);
      if (field == nullptr) {
        FailAt(lookup.origin,
               fmt::format("{} has no column \"{}\"", lookup.table.ToString(), column),
               DidYouMean(column, other.Names()));
      }
      RowExpression key = CompileText(value, what, {.native = native_});
      if (layers_.Check({{"key", key}}, scope_.VisibleNames())[0] == "VARCHAR" &&
          field->type.id != TypeId::kString) {
        key =
            CompileText(value, what, {"CAST(", " AS " + duck::SqlType(field->type) + ")", native_});
      }
      const std::string name = Inner(fmt::format("{} key {}", lookup.alias, matches.size()));
      keys.push_back(As(Value(key), name));
      NoteFailure(key, lookup.alias, readable_, keys);
      use.keys.push_back(name);
      if (!HasName(use.columns, field->name)) use.columns.push_back(field->name);
      matches.push_back(
          fmt::format("keyed.{} = looked.{}", QuoteName(name), QuoteName(field->name)));
    }
    layers_.Push(keys, "input");
    use.before = query_.before;
    use.after = query_.after;
    query_.lookups.push_back(std::move(use));
    std::vector<std::string> items = {"keyed.*"};
    for (const InputColumn& column : scope_.AddLookup(lookup, other, json_columns)) {
      items.push_back(As("looked." + QuoteName(column.name), column.carried()));
      if (column.visible) items.push_back(As("looked." + QuoteName(column.name), column.name));
    }
    layers_.Push(items, "keyed",
                 fmt::format("\nLEFT JOIN {}.{} AS looked ON {}", QuoteName(lookup.table.schema),
                             QuoteName(lookup.table.name), Join(matches, " AND ")));
  }

  // The columns that we add to the table's own.
  std::vector<std::string> GeneratedNames() const {
    std::vector<std::string> names;
    if (table_.from && Has(kLoadIdColumn) && Has(kRowColumn)) names = {kLoadIdColumn, kRowColumn};
    if (table_.explode) names.emplace_back(kItemColumn);
    if (HasFlags()) Append(names, {kPassedColumn, kFlagsColumn});
    if (!table_.unique) return names;
    if (table_.unique->history) Append(names, {kValidFromColumn, kValidToColumn});
    for (size_t i = 1; i <= table_.unique->order_by.size(); ++i) {
      names.push_back(fmt::format("_order_{}", i));
    }
    return names;
  }

  NamedExpressions CompileSelect() {
    const UserSql written = table_.select.value_or(UserSql{.origin = table_.origin});
    std::vector<SelectItem> items;
    try {
      items = scope_.Expand(session_, table_.select, query_.names_excluded);
    } catch (const Error& error) {
      FailInSql(error, written, "select");
    }
    const std::vector<std::string> generated = GeneratedNames();
    NamedExpressions named;
    std::vector<std::string> names;
    for (const SelectItem& item : items) {
      const RowExpression expression = Compile(
          item.value, {written.text, item.trino, written.origin}, "select", {.native = native_});
      if (HasName(generated, item.name)) {
        if (item.from_star || (expression.is_column && SameName(expression.reads[0], item.name)))
          continue;
        FailAt(written.origin, fmt::format("Cupel adds the column \"{}\" itself", item.name),
               "give yours another name");
      }
      if (HasName(names, item.name)) {
        FailAt(written.origin, fmt::format("select has two columns named \"{}\"", item.name),
               "rename one with AS, or write * REPLACE (… AS name) to change a column of *");
      }
      names.push_back(item.name);
      if (!item.from_star || !expression.is_column) Append(query_.names_at_stake, expression.reads);
      if (!item.from_star) query_.names_at_stake.push_back(item.name);
      if (expression.is_volatile) volatile_.push_back(item.name);
      if (expression.is_column && SameName(expression.reads[0], item.name) && Has(item.name)) {
        query_.unchanged.push_back(item.name);
      }
      for (const InputColumn& column : scope_.columns()) {
        const std::string& read = expression.is_column ? expression.reads[0] : item.name;
        const bool same =
            read == column.carried() || (column.visible && SameName(read, column.name));
        if (expression.is_column && same) query_.passed.emplace(item.name, column);
      }
      named.emplace_back(item.name, expression);
    }
    selected_ = std::move(names);
    return named;
  }

  // What passes through a layer that gives the selected columns anew.
  std::vector<std::string> Passing() const {
    std::vector<std::string> names = {kAlwaysColumn};
    for (const InputColumn& column : scope_.columns()) {
      if (column.visible && !HasName(selected_, column.name)) names.push_back(column.name);
      names.push_back(column.carried());
    }
    for (const Condition& condition : query_.conditions) names.push_back(condition.column);
    return Quoted(std::move(names));
  }

  std::vector<std::string> Readable() const {
    std::vector<std::string> names = selected_;
    for (const std::string& name : scope_.VisibleNames()) {
      if (!HasName(names, name)) names.push_back(name);
    }
    return names;
  }

  void SelectColumns() {
    const NamedExpressions named = CompileSelect();
    types_ = layers_.Check(named, scope_.VisibleNames());
    for (size_t i = 0; i < named.size(); ++i) {
      const auto& [name, expression] = named[i];
      const bool text_of_json = types_[i] == "VARCHAR" && scope_.HasJson(expression.reads);
      scope_.Select(name, text_of_json);
      if (text_of_json || types_[i] == "JSON") query_.json_columns.push_back(name);
    }
    std::vector<std::string> items = Passing();
    for (const auto& [name, expression] : named) {
      items.push_back(As(Value(expression), name));
      const std::string failure = NoteFailure(expression, name, readable_, items);
      if (!failure.empty()) failures_.emplace_back(name, failure);
    }
    layers_.Push(items, "input");
  }

  size_t RequireSelected(const std::string& column, const Origin& origin, const std::string& what) {
    for (size_t i = 0; i < selected_.size(); ++i) {
      if (SameName(selected_[i], column)) return i;
    }
    const std::string hint = DidYouMean(column, selected_);
    FailAt(
        origin,
        fmt::format("{} \"{}\", which is not a column of {}", what, column, table_.name.ToString()),
        hint.empty() ? "the columns are " + Join(selected_, ", ") : hint);
  }

  void AddCondition(const Condition& condition, const RowExpression& when,
                    std::vector<std::string>& items) {
    NoteFailure(when, condition.name, Sound(when), items);
    // Define tests it in a CASE already, and a second one would cost as much as the rule.
    items.push_back(
        layers_.Define(condition, Sound(when) + (guarded_ ? Value(when) : "(" + when.bare + ")")));
    if (!when.is_volatile) return;
    if (condition.outcome == Outcome::kFlag) {
      Append(volatile_, {kPassedColumn, kFlagsColumn});
    } else if (condition.outcome != Outcome::kFix) {
      query_.volatile_rows = true;
    }
  }

  RowExpression CompileWhen(const Rule& rule) {
    UserSql when = rule.when;
    if (rule.skip_deletes) {
      const UserSql& deletes = table_.unique.value().delete_when.value();
      const auto unless = [](const std::string& skipped, const std::string& test) {
        return fmt::format("CASE WHEN ({}) THEN false WHEN ({}) THEN true ELSE false END",
                           sql::Trimmed(skipped), sql::Trimmed(test));
      };
      if (when.trino || deletes.trino)
        when.trino = unless(deletes.trino.value_or(deletes.text), when.trino.value_or(when.text));
      when.text = unless(deletes.text, when.text);
    }
    return CompileText(when, fmt::format("rule \"{}\"", rule.name), ConditionForm(native_));
  }

  void Fix(const Rule& rule) {
    const RowExpression when = CompileWhen(rule);
    NamedExpressions checked = {{Inner("when"), when}};
    std::map<size_t, RowExpression> values;
    for (const auto& [column, sql] : rule.set) {
      const size_t place = RequireSelected(column, sql.origin, when.what + " sets");
      values[place] = CompileText(sql, when.what, {"CAST(", " AS " + types_[place] + ")", native_});
      checked.emplace_back(Inner(column), values[place]);
      std::erase(query_.unchanged, selected_[place]);
      query_.passed.erase(selected_[place]);
    }
    layers_.Check(checked, Readable());
    std::vector<std::string> items = {"*"};
    AddCondition({.name = rule.name, .outcome = Outcome::kFix}, when, items);
    layers_.Push(items, "selected");

    const std::string matched = QuoteName(query_.conditions.back().column) + " <> 0";
    items = Passing();
    for (size_t i = 0; i < selected_.size(); ++i) {
      const std::string& name = selected_[i];
      const auto value = values.find(i);
      if (value == values.end()) {
        items.push_back(QuoteName(name));
        continue;
      }
      items.push_back(As(fmt::format("CASE WHEN {} THEN {} ELSE {} END", matched,
                                     Value(value->second), QuoteName(name)),
                         name));
      const std::string failure = NoteFailure(value->second, rule.name, matched + " AND ", items);
      if (!failure.empty()) failures_.emplace_back(name, failure);
      if (when.is_volatile || value->second.is_volatile) volatile_.push_back(name);
    }
    layers_.Push(items, "matched");
  }

  // A term that is not a column of the table becomes one: later rows are compared with it.
  void AddOrder(const Unique& unique, NamedExpressions& checked, std::vector<std::string>& items) {
    std::vector<UserSql> terms = unique.order_by;
    if (unique.history && terms.empty()) {
      if (!HasName(Readable(), kIngestedAtColumn)) {
        FailAt(unique.origin, "history needs order_by, as the input does not say when a row came",
               "name the column that holds the time of each change");
      }
      terms.push_back({.text = kIngestedAtColumn, .origin = unique.origin});
    }
    for (size_t i = 0; i < terms.size(); ++i) {
      const char* what = unique.of_snapshots ? "as_of" : "order_by";
      const OrderTerm term = ParseUserOrderTerm(session_, terms[i]);
      const RowExpression value = Compile(scope_.Resolve(session_, term.value), terms[i], what,
                                          {.native = native_ && !term.descending});
      if (unique.history && i == 0 && term.descending) {
        FailAt(terms[i].origin,
               "a history runs forward, so the first term of order_by cannot be DESC",
               "leave DESC out: the version with the greatest value is the present one");
      }
      query_.volatile_rows |= value.is_volatile;
      const bool valid_from = unique.history && i == 0;
      if (!valid_from && !unique.of_snapshots && value.is_column &&
          HasName(selected_, value.reads[0])) {
        query_.order.push_back(
            {selected_[RequireSelected(value.reads[0], {}, {})], term.descending});
        continue;
      }
      const std::string name = valid_from ? kValidFromColumn : fmt::format("_order_{}", i + 1);
      checked.emplace_back(Inner(name), value);
      items.push_back(As(Value(value), Inner(name)));
      if (unique.of_snapshots) {
        // A row with no moment is in no snapshot, whether the moment fails or is NULL.
        items.push_back(layers_.Define(
            {.name = "error:as_of", .kind = Condition::Kind::kError},
            Sound(value) + "(" + (guarded_ ? value.guarded : value.sql) + ") IS NULL"));
      } else {
        NoteFailure(value, what, Sound(value), items);
      }
      order_columns_.push_back(name);
      query_.order.push_back({name, term.descending});
    }
  }

  void TryRules() {
    NamedExpressions checked;
    std::vector<std::string> items = {"*"};
    for (const Rule& rule : table_.rules) {
      if (rule.then == Outcome::kFix) continue;
      checked.emplace_back(Inner(rule.name), CompileWhen(rule));
      AddCondition({.name = rule.name, .outcome = rule.then}, checked.back().second, items);
    }
    if (table_.unique) {
      const Unique& unique = *table_.unique;
      for (const std::string& column : unique.key) {
        query_.key.push_back(selected_[RequireSelected(column, unique.origin, "the key names")]);
        query_.volatile_rows |= HasName(volatile_, column);
      }
      for (const std::string& column : unique.track)
        RequireSelected(column, unique.origin, "track names");
      AddOrder(unique, checked, items);
      if (unique.delete_when) {
        checked.emplace_back(Inner("delete_when"), CompileText(*unique.delete_when, "delete_when",
                                                               ConditionForm(native_)));
        AddCondition({.name = "delete_when", .kind = Condition::Kind::kDelete},
                     checked.back().second, items);
      }
    }
    layers_.Check(checked, Readable());
    layers_.Push(items, "fixed");
    items = layers_.Masks();
    items.insert(items.begin(), "*");
    layers_.Push(items, "tried");
  }

  void SettleNamesAtStake() {
    for (const InputColumn& column : scope_.columns()) {
      if (column.table != source_.alias) query_.names_at_stake.push_back(column.name);
    }
    // A column that is declared optional was NULL on the stored rows, and still is.
    for (const auto& optional : table_.optional_columns) {
      std::erase_if(query_.names_at_stake,
                    [&](const std::string& name) { return SameName(name, optional.first); });
    }
  }

  const DerivedTable& table_;
  RowSource source_;
  duck::Session& session_;
  const bool native_;
  const bool guarded_;
  const bool kernels_;
  RowQuery query_;
  RowLayers layers_;
  const std::string exploded_;
  RowScope scope_;
  std::vector<std::string> volatile_;
  int expressions_ = 0;
  std::string readable_;  // The start of an AND.
  std::vector<std::string> selected_;
  std::vector<std::string> types_;  // Of the selected columns.
  std::vector<std::string> order_columns_;
  // A selected column, and a condition under which it has no value.
  std::vector<std::pair<std::string, std::string>> failures_;
};

}  // namespace

RowQuery BuildRowQuery(const DerivedTable& table, const RowSource& source,
                       const RowOptions& options, duck::Session& session) {
  return Builder(table, source, options, session).Build();
}

std::vector<std::string> HeldColumns(const RowQuery& query) {
  std::vector<std::string> columns = query.key;
  for (const std::string& column : {query.order.at(0).column, std::string(kLoadIdColumn)}) {
    if (!HasName(columns, column)) columns.push_back(column);
  }
  return columns;
}

std::vector<const Condition*> ConditionsMet(const RowQuery& query,
                                            const std::vector<int64_t>& masks) {
  std::vector<const Condition*> met;
  for (const Condition& condition : query.conditions) {
    if ((masks.at(condition.mask) & condition.bit) != 0) met.push_back(&condition);
  }
  return met;
}

}  // namespace cupel
