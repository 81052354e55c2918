// The checks that read a table's rows.
#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/types.h"
#include "inspect/verify/checks.h"
#include "transform/table_state.h"

namespace cupel::verify {
namespace {

constexpr const char* kFileColumn = "cupel_verify_file";
constexpr const char* kRebuildRemedy = "rebuild it with `cupel run --full`";
// Of the larger number; or, where a sum cancels to nearly nothing, of the column's largest.
constexpr double kDoubleTolerance = 1e-9;
constexpr double kFloatTolerance = 1e-5;
constexpr double kCancellation = 1e-12;

bool IsFloating(const Type& type) {
  return type.id == TypeId::kFloat || type.id == TypeId::kDouble;
}

// Inside lists and structs, doubles are compared as floats.
Type Coarse(Type type) {
  for (Field& field : type.fields) {
    field.type = field.type.id == TypeId::kDouble ? Type{.id = TypeId::kFloat} : Coarse(field.type);
  }
  return type;
}

std::string Describe(const Schema& schema) {
  std::vector<std::string> columns;
  columns.reserve(schema.fields.size());
  for (const Field& field : schema.fields)
    columns.push_back(Lower(field.name) + " " + TypeName(field.type));
  return Join(columns, ", ");
}

// Two tables' rows, in the columns that can be compared.
class Comparison {
 public:
  Comparison(const Scan& stored, const Scan& rebuilt, const std::vector<std::string>& left_out,
             duck::Session& session)
      : session_(session), scan_(stored) {
    std::vector<std::string> select = {"0 AS c"};  // There may be no other.
    for (const Field& field : stored.schema.fields) {
      if (HasName(left_out, field.name)) continue;
      const std::string name = fmt::format("c{}", select.size());
      select.push_back(fmt::format("CAST({} AS {}) AS {}", QuoteName(field.name),
                                   duck::SqlType(Coarse(field.type)), name));
      shown_.push_back(fmt::format("{} := {}", QuoteName(field.name), name));
      if (IsFloating(field.type)) {
        floating_.emplace_back(
            name, field.type.id == TypeId::kFloat ? kFloatTolerance : kDoubleTolerance);
      } else {
        exact_.push_back(name);
      }
    }
    const std::string columns = Join(select, ", ");
    located_ = fmt::format("(SELECT {}, {} FROM {})", columns, kFileColumn,
                           duck::ScanSql(session, stored, {.file = kFileColumn}));
    stored_ = fmt::format("(SELECT * EXCLUDE ({}) FROM {})", kFileColumn, located_);
    rebuilt_ = fmt::format("(SELECT {} FROM {})", columns, duck::ScanSql(session, rebuilt));
  }

  Findings Run(const std::string& table_location) {
    if (Fingerprint(stored_) == Fingerprint(rebuilt_)) return {};
    session_.Execute(fmt::format("CREATE OR REPLACE TEMP TABLE extra AS FROM {} EXCEPT ALL FROM {}",
                                 stored_, rebuilt_));
    session_.Execute(fmt::format(
        "CREATE OR REPLACE TEMP TABLE lacking AS FROM {} EXCEPT ALL FROM {}", rebuilt_, stored_));
    if (!floating_.empty()) DropThoseWithinRounding();
    std::vector<std::string> problems;
    Report("extra", "it has {} that a rebuild from bronze does not", problems);
    Report("lacking", "it lacks {} that a rebuild from bronze has", problems);
    if (problems.empty()) return {};
    const Rows file =
        session_.Query(fmt::format("SELECT {0} FROM {1} WHERE hash(*COLUMNS('^c[0-9]*$')) IN "
                                   "(SELECT hash(*COLUMNS(*)) FROM extra) LIMIT 1",
                                   kFileColumn, located_));
    return {{file.empty() ? table_location : scan_.tasks.at(file.Integer(0, 0)).file.location,
             Join(problems, "; "), kRebuildRemedy}};
  }

 private:
  std::vector<Rows::Cell> Fingerprint(const std::string& rows) {
    return session_.Query(fmt::format("SELECT count(*), sum(hash(*COLUMNS(*))) FROM {}", rows))
        .cells.at(0);
  }

  // Pairs the rows that agree on the exact columns, in the order of the floating ones.
  void DropThoseWithinRounding() {
    std::vector<std::string> order;
    std::vector<std::string> match = {"a.place = b.place"};
    for (const std::string& name : exact_)
      match.push_back(fmt::format("a.{0} IS NOT DISTINCT FROM b.{0}", name));
    for (const auto& [name, tolerance] : floating_) {
      order.push_back(fmt::format("try_cast({} AS FLOAT)", name));
      const std::string largest =
          session_
              .Query(
                  fmt::format("SELECT coalesce(max(abs({0})) FILTER (isfinite({0})), 0) FROM {1}",
                              name, stored_))
              .Text(0, 0);
      match.push_back(
          fmt::format("(a.{0} IS NOT DISTINCT FROM b.{0} OR (isfinite(a.{0}) AND isfinite(b.{0}) "
                      "AND abs(a.{0}::DOUBLE - b.{0}) <= "
                      "{1} * greatest(abs(a.{0}), abs(b.{0})) + {2} * {3}::DOUBLE))",
                      name, tolerance, kCancellation, QuoteText(largest)));
    }
    const auto numbered = [&](std::string_view table) {
      return fmt::format(
          "(SELECT *, rowid AS id, row_number() OVER (PARTITION BY {} ORDER BY {}) AS place FROM "
          "{})",
          Join(exact_, ", "), Join(order, ", "), table);
    };
    session_.Execute(fmt::format(
        "CREATE OR REPLACE TEMP TABLE pairs AS SELECT a.id AS extra_id, b.id AS lacking_id "
        "FROM {} a JOIN {} b ON {}",
        numbered("extra"), numbered("lacking"), Join(match, " AND ")));
    session_.Execute("DELETE FROM extra WHERE rowid IN (SELECT extra_id FROM pairs)");
    session_.Execute("DELETE FROM lacking WHERE rowid IN (SELECT lacking_id FROM pairs)");
  }

  void Report(std::string_view table, fmt::format_string<std::string> problem,
              std::vector<std::string>& problems) {
    const std::string example =
        shown_.empty() ? "''" : fmt::format("struct_pack({})::VARCHAR", Join(shown_, ", "));
    const Rows rows =
        session_.Query(fmt::format("SELECT count(*), left(min({}), 500) FROM {}", example, table));
    if (rows.Integer(0, 0) == 0) return;
    problems.push_back(fmt::format(problem, Counted(rows.Integer(0, 0), "row")) + ", such as " +
                       rows.Text(0, 1));
  }

  duck::Session& session_;
  const Scan& scan_;
  std::string located_;  // The stored rows, each with its file.
  std::string stored_;
  std::string rebuilt_;
  std::vector<std::string> exact_ = {"c"};
  std::vector<std::pair<std::string, double>> floating_;  // With their tolerances.
  std::vector<std::string> shown_;
};

std::string Describe(const Ledger& ledger) {
  std::string text =
      fmt::format("rows_in {}, kept {}, quarantined {}, dropped {}, duplicates {}, superseded {}",
                  ledger.rows_in, ledger.kept, ledger.quarantined, ledger.dropped,
                  ledger.duplicates, ledger.superseded);
  for (const auto& [rule, count] : std::map(ledger.rules.begin(), ledger.rules.end())) {
    if (count != 0) text += fmt::format(", {} {}", rule, count);
  }
  return text;
}

}  // namespace

std::optional<Findings> CheckKeys(const Subject& subject, const DerivedTable& definition,
                                  const RunStep& step, duck::Session& session) {
  const std::optional<TableState> state = StateOf(&step);
  if (!definition.unique || !state || state->definition != DefinitionHash(definition))
    return std::nullopt;
  const std::string key = QuoteNames(definition.unique->key);
  const Rows repeated = session.Query(
      fmt::format("SELECT count(*) OVER (), row({0})::VARCHAR, max({1}) FROM {2} {3} GROUP BY {0} "
                  "HAVING count(*) > 1 LIMIT 1",
                  key, kFileColumn, duck::ScanSql(session, subject.scan, {.file = kFileColumn}),
                  definition.unique->history ? "WHERE _valid_to IS NULL" : ""));
  if (repeated.empty()) return Findings();
  return Findings{{subject.scan.tasks.at(repeated.Integer(0, 2)).file.location,
                   fmt::format("it repeats {}, such as {}", Counted(repeated.Integer(0, 0), "key"),
                               repeated.Text(0, 1)),
                   kRebuildRemedy}};
}

Findings CheckAgainstRebuild(const Subject& subject, const RebuiltTable& rebuilt,
                             const RunStep* step, duck::Session& session) {
  const std::string& metadata = subject.table->metadata_location();
  const Scan scan = rebuilt.table->PlanScan();
  if (Describe(subject.scan.schema) != Describe(scan.schema)) {
    return {{metadata,
             fmt::format("its columns are ({}), but a rebuild from bronze has ({})",
                         Describe(subject.scan.schema), Describe(scan.schema)),
             kRebuildRemedy}};
  }
  Findings findings =
      Comparison(subject.scan, scan, rebuilt.volatile_columns, session).Run(metadata);
  if (step != nullptr && step->total && rebuilt.total &&
      Describe(*step->total) != Describe(*rebuilt.total)) {
    findings.push_back({metadata,
                        fmt::format("its ledger has {}, but a rebuild from bronze has {}",
                                    Describe(*step->total), Describe(*rebuilt.total)),
                        kRebuildRemedy});
  }
  return findings;
}

}  // namespace cupel::verify
