#include "engine/duckdb/row_stage.h"

#include <fmt/format.h>

#include <vector>

#include "base/ids.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/c_api.h"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/types.h"

namespace cupel::duck {
namespace {

void DestroyAppender(duckdb_appender* appender) { duckdb_appender_destroy(appender); }

struct CellWriter {
  duckdb_vector vector;
  idx_t row;

  void operator()(std::monostate /*null*/) const {
    duckdb_vector_ensure_validity_writable(vector);
    duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
  }
  void operator()(std::string_view text) const {
    duckdb_vector_assign_string_element_len(vector, row, text.data(), text.size());
  }
  template <typename Number>
  void operator()(Number number) const {
    DataOf<Number>(vector)[row] = number;
  }
};

}  // namespace

struct RowStage::State {
  Session& session;
  std::string name = "cupel_rows_" + Hex(RandomBytes(8));
  Owned<duckdb_appender, DestroyAppender> appender;
  OwnedChunk chunk;
  std::vector<duckdb_vector> vectors;
  idx_t rows = 0;  // In the chunk.
  idx_t capacity = duckdb_vector_size();

  void Check(duckdb_state result) const {
    if (result == DuckDBSuccess) return;
    const char* message = duckdb_appender_error(appender.get());
    throw TranslateError(message != nullptr ? message : "rows cannot be staged");
  }

  void SendChunk() {
    duckdb_data_chunk_set_size(chunk.get(), rows);
    Check(duckdb_append_data_chunk(appender.get(), chunk.get()));
    duckdb_data_chunk_reset(chunk.get());
    rows = 0;
  }
};

RowStage::RowStage(Session& session, const Schema& schema)
    : state_(std::make_unique<State>(State{.session = session})) {
  std::vector<std::string> columns;
  for (const Field& field : schema.fields) {
    columns.push_back(QuoteName(field.name) + " " + SqlType(field.type));
  }
  session.Execute(fmt::format("CREATE TEMPORARY TABLE {} ({})", state_->name, Join(columns, ", ")));

  duckdb_appender appender = nullptr;
  const duckdb_state made =
      duckdb_appender_create_ext(static_cast<duckdb_connection>(session.handle()), "temp", "main",
                                 state_->name.c_str(), &appender);
  state_->appender.reset(appender);
  state_->Check(made);

  std::vector<OwnedType> owners;
  std::vector<duckdb_logical_type> types;
  for (idx_t i = 0; i < columns.size(); ++i) {
    types.push_back(owners.emplace_back(duckdb_appender_column_type(appender, i)).get());
  }
  state_->chunk.reset(duckdb_create_data_chunk(types.data(), types.size()));
  for (idx_t i = 0; i < columns.size(); ++i) {
    state_->vectors.push_back(duckdb_data_chunk_get_vector(state_->chunk.get(), i));
  }
}

RowStage::~RowStage() {
  state_->appender.reset();
  try {
    state_->session.Execute("DROP TABLE temp." + state_->name);
  } catch (const Error& error) {  // It goes with the session, then.
    state_->session.instance().context().log.Debug(error.what());
  }
}

void RowStage::Add(std::span<const Cell> row) {
  for (size_t i = 0; i < row.size(); ++i) {
    std::visit(CellWriter{state_->vectors[i], state_->rows}, row[i]);
  }
  if (++state_->rows == state_->capacity) state_->SendChunk();
}

std::string RowStage::Finish() {
  if (state_->rows > 0) state_->SendChunk();
  state_->Check(duckdb_appender_flush(state_->appender.get()));
  return "SELECT * FROM temp." + state_->name;
}

}  // namespace cupel::duck
