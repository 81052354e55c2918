#include "engine/trino/trino_engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "engine/trino/binder.h"
#include "engine/trino/rows.h"
#include "engine/trino/staging_tables.h"

namespace cupel::trino {
namespace {

// A query, translated once, so that everything made from it agrees on what now() is.
struct Prepared {
  std::vector<duck::ColumnType> described;
  Translation translation;

  size_t Place(const std::string& name) const {
    const auto found = std::ranges::find_if(
        described, [&](const auto& each) { return SameName(each.name, name); });
    if (found == described.end()) throw Error(ErrorKind::kSql, "the query has no column " + name);
    return found - described.begin();
  }
  const Term& Column(const std::string& name) const { return translation.columns.at(Place(name)); }

  Prepared Only(const std::vector<std::string>& names) const {
    Prepared some{{}, translation};
    some.translation.columns.clear();
    for (const std::string& name : names) {
      some.described.push_back(described[Place(name)]);
      some.translation.columns.push_back(Column(name));
    }
    return some;
  }

  // Its columns are c0, c1 and so on.
  std::string Sql(const std::string& clauses) const {
    std::vector<std::string> list;
    for (const Term& column : translation.columns) {
      list.push_back(fmt::format("{} AS c{}", As(column.sql, column.type), list.size()));
    }
    return translation.Select(Join(list, ", "), clauses);
  }
};

// Trino spells other names with escapes in Parquet files, where Delta readers look for them as they
// are.
void RequirePlainNames(const Schema& schema) {
  for (const Field* field : AllFields(schema.fields)) {
    const std::string& name = field->name;
    const auto plain = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c >= 0x80;
    };
    if (std::ranges::all_of(name, plain) && std::isdigit(static_cast<unsigned char>(name[0])) == 0)
      continue;
    throw Error(ErrorKind::kUnsupported,
                fmt::format("Trino cannot write the column {} so that Delta readers find it",
                            QuoteName(name)),
                "name it with letters, digits and _ alone, or set `formats: [iceberg]`");
  }
}

class TrinoEngine : public Engine {
 public:
  TrinoEngine(Server server, duck::Session& session, Warehouse& warehouse)
      : server_(std::move(server)),
        session_(session),
        warehouse_(warehouse),
        binder_(session, [this](const std::string& query) { return DescribeNative(query); }) {}

  std::string Relation(const Scan& scan, const ScanColumns& columns) override {
    std::vector<duck::ColumnType> described;
    for (const Field& field : scan.schema.fields)
      described.push_back({field.name, duck::SqlType(field.type)});
    if (!columns.row.empty()) described.push_back({columns.row, "BIGINT"});
    if (!columns.file.empty()) described.push_back({columns.file, "BIGINT"});
    if (scan.tasks.empty()) return NoRows(described);
    return binder_.AddStandIn(described, [this, scan, columns] {
      return StageScan(Area(), warehouse_.storage(), scan, columns);
    });
  }

  Rows Fetch(const Query& given) override {
    const Prepared query = Prepare(given);
    const Translation& translation = query.translation;
    const Answer answer =
        Area().client().Run(translation.Select(ResultList(translation.columns), translation.order));
    return ReadRows(answer.rows, translation.columns, query.described);
  }

  std::string Stage(const Query& query) override { return Keep(Prepare(query), "").relation; }

  std::vector<DataFile> Write(const Query& query, const WriteSpec& spec) override {
    return WriteRows(Prepare(query).Only(spec.schema.Names()), "", spec).files;
  }

  // Trino writes one table at a time, so the rows are counted first, and then each branch that has
  // any takes its own. Both passes read only the columns that they need.
  RouteResult Route(const RouteJob& job) override {
    const Prepared query = Prepare(job.query);
    RouteResult result;
    const std::map<int64_t, int64_t> expected = Tally(query, job, result);
    for (size_t i = 0; i < job.branches.size(); ++i) {
      const RouteJob::Branch& branch = job.branches[i];
      const Prepared rows = query.Only(branch.columns);
      const auto count = expected.find(static_cast<int64_t>(i));
      if (count == expected.end()) {
        result.branches.push_back({.relation = branch.write ? "" : NoRows(rows.described)});
        continue;
      }
      const std::string where =
          fmt::format(" WHERE {} = {}", query.Column(job.route_column).sql, i);
      result.branches.push_back(branch.write ? WriteRows(rows, where, *branch.write)
                                             : Keep(rows, where));
      if (result.branches.back().rows != count->second) {
        throw Error(ErrorKind::kData, "the same rows met different fates in two passes on Trino",
                    "rules must not depend on chance, such as random() or a LIMIT with no order");
      }
    }
    return result;
  }

  RepeatedKeys FindRepeatedKeys(const Query& fresh, const std::string& stored,
                                const std::vector<std::string>& key) override {
    std::vector<Term> columns = Prepare(fresh).Only(key).translation.columns;
    for (size_t i = 0; i < key.size(); ++i) columns[i].sql = QuoteName(key[i]);
    const std::string hash = fmt::format("cupel_native({}, 0::BIGINT)", QuoteText(HashOf(columns)));
    std::string hashes = fmt::format("SELECT {} AS hash, 1 AS fresh FROM ({})", hash, fresh.sql);
    if (!stored.empty()) hashes += fmt::format(" UNION ALL SELECT {}, 0 FROM ({})", hash, stored);
    const RouteResult::Branch repeated =
        Keep(Prepare({fmt::format("SELECT hash FROM ({}) GROUP BY hash HAVING count(*) > 1{}",
                                  hashes, stored.empty() ? "" : " AND max(fresh) = 1"),
                      fresh.inputs}),
             "");
    if (repeated.rows == 0) return {.count = 0, .condition = "false"};
    return {.count = repeated.rows,
            .condition = fmt::format("({} IN (SELECT hash FROM {}))", hash, repeated.relation)};
  }

 private:
  StagingArea& Area() {
    if (!area_) area_.emplace(server_, warehouse_, session_.instance().context());
    return *area_;
  }

  Prepared Prepare(const Query& query) {
    binder_.Show(query.inputs);
    const std::string bindable = binder_.Bindable(query.sql);
    return {session_.Describe(bindable), binder_.Translate(bindable)};
  }

  static std::string NoRows(const std::vector<duck::ColumnType>& columns) {
    return "(" + SelectNoRows(columns) + ")";
  }

  std::vector<duck::ColumnType> DescribeNative(const std::string& query) {
    std::vector<duck::ColumnType> columns;
    for (const Json& column :
         Area().client().Run("SELECT * FROM (" + query + ") WHERE false").columns) {
      columns.push_back({column.at("name"), DuckDbType(column.at("typeSignature"))});
    }
    return columns;
  }

  // Fills in the tally, and returns how many rows take each route.
  std::map<int64_t, int64_t> Tally(const Prepared& query, const RouteJob& job,
                                   RouteResult& result) {
    std::vector<std::string> names = job.tally_columns;
    names.push_back(job.route_column);
    const std::string list = Fill("{*}", query.Only(names).translation.columns);
    std::map<int64_t, int64_t> routes;
    for (const Json& row :
         Area()
             .client()
             .Run(query.translation.Select(list + ", count(*)", " GROUP BY " + list))
             .rows) {
      const auto values = row.get<std::vector<int64_t>>();
      routes[values[values.size() - 2]] += values.back();
      result.tally[{values.begin(), values.end() - 2}] += values.back();
    }
    return routes;
  }

  RouteResult::Branch Keep(const Prepared& query, const std::string& where) {
    const StagingTable table = Area().NewTable();
    const Answer answer =
        Area().Write(fmt::format("CREATE TABLE {} WITH (format = 'PARQUET', location = {}) AS\n{}",
                                 table.sql, QuoteText(table.folder), query.Sql(where)),
                     /*file_bytes=*/0);
    Source source{.from = table.sql};
    for (size_t i = 0; i < query.described.size(); ++i)
      source.columns.push_back(fmt::format("c{}", i));
    return {.rows = answer.rows_written,
            .relation = binder_.AddStandIn(query.described, [source] { return source; })};
  }

  RouteResult::Branch WriteRows(const Prepared& query, const std::string& where,
                                const WriteSpec& spec) {
    if (spec.single_file) throw Error(ErrorKind::kInternal, "Trino does not write rows in order");
    if (warehouse_.options().delta) RequirePlainNames(spec.schema);
    RouteResult::Branch written{
        .files = WriteThroughStaging(Area(), warehouse_.storage(), query.Sql(where), spec)};
    for (const DataFile& file : written.files) written.rows += file.rows;
    return written;
  }

  Server server_;
  duck::Session& session_;
  Warehouse& warehouse_;
  Binder binder_;
  std::optional<StagingArea> area_;
};

}  // namespace

std::unique_ptr<Engine> MakeEngine(const Server& server, duck::Session& session,
                                   Warehouse& warehouse) {
  return std::make_unique<TrinoEngine>(server, session, warehouse);
}

}  // namespace cupel::trino
