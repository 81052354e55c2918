#include "engine/duckdb/functions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/ids.h"
#include "engine/duckdb/fast_casts.h"
#include "engine/duckdb/fast_md5.h"
#include "sql/kernels.h"

namespace cupel::duck {
namespace {

using OwnedFunction = Owned<duckdb_scalar_function, duckdb_destroy_scalar_function>;

OwnedType NewType(duckdb_type id) { return OwnedType(duckdb_create_logical_type(id)); }

// A function of any arguments, which sees their NULLs.
OwnedFunction Declare(const char* name, duckdb_type result, duckdb_scalar_function_t body) {
  OwnedFunction function(duckdb_create_scalar_function());
  duckdb_scalar_function_set_name(function.get(), name);
  duckdb_scalar_function_set_varargs(function.get(), NewType(DUCKDB_TYPE_ANY).get());
  duckdb_scalar_function_set_return_type(function.get(), NewType(result).get());
  duckdb_scalar_function_set_special_handling(function.get());
  duckdb_scalar_function_set_function(function.get(), body);
  return function;
}

void Register(duckdb_connection connection, const OwnedFunction& function) {
  if (duckdb_register_scalar_function(connection, function.get()) == DuckDBError) {
    throw Error(ErrorKind::kInternal, "cannot register a function with DuckDB");
  }
}

void CallMd5(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  try {
    Md5OfParts(Columns::Of(input), output);
  } catch (const std::exception& error) {
    duckdb_scalar_function_set_error(info, error.what());
  }
}

}  // namespace

Columns Columns::Of(duckdb_data_chunk chunk, idx_t first) {
  Columns columns{.rows = duckdb_data_chunk_get_size(chunk)};
  for (idx_t i = first; i < duckdb_data_chunk_get_column_count(chunk); ++i) {
    columns.vectors.push_back(duckdb_data_chunk_get_vector(chunk, i));
  }
  return columns;
}

Columns Columns::Cut(size_t first) {
  Columns rest{{vectors.begin() + static_cast<ptrdiff_t>(first), vectors.end()}, rows};
  vectors.resize(first);
  return rest;
}

Functions::Functions(duckdb_connection connection, Kernels kernels) {
  for (const bool visit : {true, false}) {
    const OwnedFunction function =
        Declare(visit ? "cupel_visit" : "cupel_test", DUCKDB_TYPE_BOOLEAN, Dispatch);
    duckdb_scalar_function_add_parameter(function.get(), NewType(DUCKDB_TYPE_BIGINT).get());
    duckdb_scalar_function_set_extra_info(function.get(), this, nullptr);
    if (visit) duckdb_scalar_function_set_volatile(function.get());
    Register(connection, function);
  }
  if (kernels == Kernels::kOff) return;
  Register(connection, Declare(sql::kMd5Function, DUCKDB_TYPE_VARCHAR, CallMd5));
  RegisterFastCasts(connection);
}

void Functions::Dispatch(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  auto& self = *static_cast<Functions*>(duckdb_scalar_function_get_extra_info(info));
  const idx_t rows = duckdb_data_chunk_get_size(input);
  if (rows == 0) return;
  Callback* callback = nullptr;
  {
    const std::scoped_lock lock(self.mutex_);
    const auto found =
        self.callbacks_.find(*DataOf<int64_t>(duckdb_data_chunk_get_vector(input, 0)));
    if (found != self.callbacks_.end()) callback = found->second;
  }
  if (callback == nullptr) {
    duckdb_scalar_function_set_error(info, "this function is for Cupel's own use");
    return;
  }
  try {
    std::fill_n(DataOf<bool>(output), rows, false);
    callback->body_(Columns::Of(input, 1), DataOf<bool>(output));
  } catch (const std::exception& error) {
    const std::scoped_lock lock(self.mutex_);
    if (!callback->failure_) callback->failure_ = std::current_exception();
    duckdb_scalar_function_set_error(info, error.what());
  }
}

Functions::Callback::Callback(Functions& owner, Body body)
    : owner_(owner), body_(std::move(body)), id_(NewPositiveId()) {
  const std::scoped_lock lock(owner_.mutex_);
  owner_.callbacks_[id_] = this;
}

Functions::Callback::~Callback() {
  const std::scoped_lock lock(owner_.mutex_);
  owner_.callbacks_.erase(id_);
}

std::string Functions::Callback::VisitSql(const std::string& arguments) const {
  return fmt::format("cupel_visit({}, {})", id_, arguments);
}

std::string Functions::Callback::TestSql(const std::string& arguments) const {
  return fmt::format("cupel_test({}, {})", id_, arguments);
}

void Functions::Callback::RethrowFailure() const {
  const std::scoped_lock lock(owner_.mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace cupel::duck
