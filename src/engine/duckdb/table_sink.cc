// Appends through a connection of its own, since the query's connection is busy.
#include <algorithm>

#include "engine/duckdb/errors.h"
#include "engine/duckdb/sink.h"

namespace cupel::duck {
namespace {

void DestroyAppender(duckdb_appender* appender) { duckdb_appender_destroy(appender); }

class TableSink final : public Sink {
 public:
  TableSink(Instance& instance, const std::string& database, const std::string& table)
      : session_(instance) {
    duckdb_appender appender = nullptr;
    const duckdb_state state =
        duckdb_appender_create_ext(static_cast<duckdb_connection>(session_.handle()),
                                   database.c_str(), "main", table.c_str(), &appender);
    appender_.reset(appender);
    Check(state);
  }

  void Take(const Columns& columns, Selection rows) override {
    if (!chunk_) {
      std::vector<OwnedType> owners;
      std::vector<duckdb_logical_type> types;
      for (duckdb_vector vector : columns.vectors) {
        types.push_back(owners.emplace_back(duckdb_vector_get_column_type(vector)).get());
      }
      chunk_.reset(duckdb_create_data_chunk(types.data(), types.size()));
    }
    CopyRows(columns, rows, Columns::Of(chunk_.get()), 0);
    duckdb_data_chunk_set_size(chunk_.get(), rows.size());
    Check(duckdb_append_data_chunk(appender_.get(), chunk_.get()));
    duckdb_data_chunk_reset(chunk_.get());
  }

  void Flush() override { Check(duckdb_appender_flush(appender_.get())); }

 private:
  void Check(duckdb_state state) {
    if (state == DuckDBSuccess) return;
    const char* error = duckdb_appender_error(appender_.get());
    throw TranslateError(error == nullptr ? "cannot stage rows" : error);
  }

  Session session_;
  Owned<duckdb_appender, DestroyAppender> appender_;
  OwnedChunk chunk_;
};

}  // namespace

std::unique_ptr<Sink> MakeTableSink(Instance& instance, const std::string& database,
                                    const std::string& table) {
  return std::make_unique<TableSink>(instance, database, table);
}

void CopyRows(const Columns& from, Selection rows, const Columns& to, idx_t offset) {
  // This one takes its handle by value, unlike the API's other destructors.
  const std::unique_ptr<std::remove_pointer_t<duckdb_selection_vector>,
                        decltype(&duckdb_destroy_selection_vector)>
      selection(duckdb_create_selection_vector(rows.size()), duckdb_destroy_selection_vector);
  std::ranges::copy(rows, duckdb_selection_vector_get_data_ptr(selection.get()));
  for (size_t i = 0; i < from.vectors.size(); ++i) {
    duckdb_vector_copy_sel(from.vectors[i], to.vectors[i], selection.get(), rows.size(), 0, offset);
  }
}

}  // namespace cupel::duck
