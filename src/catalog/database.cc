#include "catalog/database.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "catalog/postgres_database.h"
#include "catalog/sqlite_database.h"
#include "storage/location.h"

namespace cupel {

bool DbRow::IsNull(size_t column) const {
  return std::holds_alternative<std::monostate>(values.at(column));
}

int64_t DbRow::Integer(size_t column) const {
  if (const auto* integer = std::get_if<int64_t>(&values.at(column))) return *integer;
  if (const auto* real = std::get_if<double>(&values[column])) return static_cast<int64_t>(*real);
  return ParseInteger(Text(column)).value_or(0);
}

double DbRow::Real(size_t column) const {
  if (const auto* real = std::get_if<double>(&values.at(column))) return *real;
  return std::strtod(Text(column).c_str(), nullptr);
}

std::string DbRow::Text(size_t column) const {
  if (const auto* text = std::get_if<std::string>(&values.at(column))) return *text;
  if (const auto* integer = std::get_if<int64_t>(&values[column])) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&values[column])) return fmt::to_string(*real);
  return "";
}

Error LockLost() {
  return {ErrorKind::kIo,
          "the catalog's server ended a session that held one of this command's locks",
          "the work under that lock was not committed: try again. A failover, a restart or a "
          "pooler can end a session"};
}

bool IsPostgres(const std::string& location) {
  return location.starts_with("postgresql://") || location.starts_with("postgres://");
}

std::unique_ptr<Database> OpenDatabase(const std::string& location, Context& context) {
  if (IsPostgres(location)) return OpenPostgres(location, context);
  if (IsLocal(location)) return OpenSqlite(NormalLocation(location), context);
  throw Error(ErrorKind::kProject, "the catalog cannot be kept at " + WithoutSecrets(location),
              "set catalog: in cupel.yml to a local file or to postgresql://…");
}

}  // namespace cupel
