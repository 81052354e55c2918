// A small profile of each column.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "server/pages/data.h"
#include "table/table_sql.h"

namespace cupel::server::pages {
namespace {

constexpr int64_t kProfiledRows = 1'000'000;
constexpr int64_t kProfiledCells = 15'000'000;  // Counting distinct values takes memory for each.
constexpr int64_t kSampledRows = 2000;
constexpr size_t kMaxColumns = 200;
constexpr size_t kBins = 20;
constexpr size_t kFigures = 4;  // Of each column: values, distinct values, least and greatest.

std::string FiguresSql(const Field& field) {
  const std::string column = QuoteName(field.name);
  if (field.type.nested()) return fmt::format("count({}), NULL, NULL, NULL", column);
  return fmt::format(
      "count({0}), count(DISTINCT CASE WHEN {0} IS NOT NULL THEN hash({0}) END), "
      "left(min({0})::VARCHAR, 80), "
      "left(max({0})::VARCHAR, 80)",
      column);
}

// The column as a point on a line, or NULL when it has no such reading.
std::string PositionSql(const Field& field) {
  switch (field.type.id) {
    case TypeId::kInt:
    case TypeId::kLong:
    case TypeId::kFloat:
    case TypeId::kDouble:
    case TypeId::kDecimal:
      return QuoteName(field.name) + "::DOUBLE";
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return "epoch(" + QuoteName(field.name) + ")";
    default:
      return "NULL";
  }
}

// The bins span the middle 98%, as one wild value would crowd all the others into one.
std::vector<int> Histogram(const Rows& sample, size_t column) {
  std::vector<double> values;
  for (const std::vector<Rows::Cell>& row : sample.cells) {
    const Rows::Cell& cell = row[column];
    const double value = cell ? std::strtod(cell->c_str(), nullptr) : NAN;
    if (std::isfinite(value)) values.push_back(value);
  }
  if (values.empty()) return {};
  std::ranges::sort(values);
  const double low = values[values.size() / 100];
  const double span = values[values.size() - 1 - (values.size() / 100)] - low;
  if (span <= 0 || !std::isfinite(span)) return {};
  std::vector<int> bins(kBins);
  for (const double value : values) {
    ++bins[static_cast<size_t>(std::clamp((value - low) / span * kBins, 0.0, kBins - 1.0))];
  }
  return bins;
}

}  // namespace

Json ProfileData(Backend& backend, Caller& caller, const TableName& table) {
  const TablePtr stored = backend.lakehouse().warehouse().Find(table);
  if (!stored) throw Error(ErrorKind::kNotFound, table.ToString() + " is not built yet");
  std::vector<Field> fields = backend.SchemaFor(caller, *stored).fields;
  fields.resize(std::min(fields.size(), kMaxColumns));
  std::vector<std::string> figures = {"count(*)"};
  std::vector<std::string> positions;
  for (const Field& field : fields) {
    figures.push_back(FiguresSql(field));
    positions.push_back(PositionSql(field));
  }
  const int64_t rows =
      backend.Query(caller, "SELECT count(*) FROM " + TableSql(table)).rows.Integer(0, 0);
  const int64_t most =
      std::min<int64_t>(kProfiledRows, kProfiledCells / (std::ssize(fields) + 1) / 1000 * 1000);
  const std::string from = rows > most
                               ? fmt::format(" FROM (FROM {} LIMIT {})", TableSql(table), most)
                               : " FROM " + TableSql(table);
  const Rows found = backend.Query(caller, "SELECT " + Join(figures, ", ") + from).rows;
  const Rows sample =
      backend
          .Query(caller, fmt::format("SELECT {}{} USING SAMPLE reservoir({} ROWS) REPEATABLE (1)",
                                     Join(positions, ", "), from, kSampledRows))
          .rows;

  const int64_t profiled = found.Integer(0, 0);
  const auto cell = [&](size_t at) {
    return found.cells[0][at] ? Json(found.Text(0, at)) : Json();
  };
  Json columns = Json::array();
  for (size_t i = 0; i < fields.size(); ++i) {
    const size_t at = 1 + (i * kFigures);
    const int64_t values = found.Integer(0, at);
    columns.push_back({{"name", fields[i].name},
                       {"nulls", profiled - values},
                       {"distinct", found.Integer(0, at + 1)},
                       {"min", cell(at + 2)},
                       {"max", cell(at + 3)},
                       {"histogram", Histogram(sample, i)}});
  }
  return {{"rows", rows}, {"profiled", profiled}, {"columns", std::move(columns)}};
}

}  // namespace cupel::server::pages
