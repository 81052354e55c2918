#include "engine/duckdb/arrow.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/quote.h"
#include "cupel/arrow.h"
#include "engine/duckdb/c_api.h"

namespace cupel::duck {
namespace {

void Check(duckdb_error_data raw) {
  const Owned<duckdb_error_data, duckdb_destroy_error_data> error(raw);
  if (raw == nullptr || !duckdb_error_data_has_error(raw)) return;
  throw Error(ErrorKind::kUnsupported,
              fmt::format("the rows have no Arrow form: {}", duckdb_error_data_message(raw)));
}

}  // namespace

struct ArrowExport::State {
  Owned<duckdb_arrow_options, duckdb_destroy_arrow_options> options;
  std::vector<OwnedType> types;
  std::vector<std::string> names;
};

ArrowExport::ArrowExport(void* result) : state_(std::make_unique<State>()) {
  auto* const rows = static_cast<duckdb_result*>(result);
  state_->options.reset(duckdb_result_get_arrow_options(rows));
  for (idx_t i = 0; i < duckdb_column_count(rows); ++i) {
    state_->types.emplace_back(duckdb_column_logical_type(rows, i));
    state_->names.emplace_back(duckdb_column_name(rows, i));
  }
}

ArrowExport::~ArrowExport() = default;

void ArrowExport::Schema(ArrowSchema& out) const {
  std::vector<duckdb_logical_type> types;
  std::vector<const char*> names;
  for (const OwnedType& type : state_->types) types.push_back(type.get());
  for (const std::string& name : state_->names) names.push_back(name.c_str());
  Check(duckdb_to_arrow_schema(state_->options.get(), types.data(), names.data(), types.size(),
                               &out));
}

void ArrowExport::Batch(void* chunk, ArrowArray& out) const {
  Check(duckdb_data_chunk_to_arrow(state_->options.get(), static_cast<duckdb_data_chunk>(chunk),
                                   &out));
}

void StageArrow(Session& session, ArrowArrayStream& rows, const std::string& name) {
  const std::string view = fmt::format("cupel_arrow_{}", NewPositiveId());
  if (duckdb_arrow_scan(static_cast<duckdb_connection>(session.handle()), view.c_str(),
                        reinterpret_cast<duckdb_arrow_stream>(&rows)) == DuckDBError) {
    throw Error(ErrorKind::kUnsupported, "the Arrow stream cannot be read",
                "it must be of record batches, with types that DuckDB has");
  }
  const auto drop = [&] {
    duckdb_query(static_cast<duckdb_connection>(session.handle()), ("DROP VIEW " + view).c_str(),
                 nullptr);
  };
  try {
    session.Execute(fmt::format("CREATE TEMP TABLE {} AS FROM {}", QuoteName(name), view));
  } catch (const Error&) {
    drop();
    throw;
  }
  drop();
}

}  // namespace cupel::duck
