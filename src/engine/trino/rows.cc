#include "engine/trino/rows.h"

#include "base/json.h"
#include "base/text.h"
#include "engine/trino/casts.h"

namespace cupel::trino {
namespace {

Rows::Kind KindOf(const bound::Type& type) {
  if (type.nested() || type.id == "JSON") return Rows::Kind::kJson;
  if (type.numeric()) return Rows::Kind::kNumber;
  return type.id == "BOOLEAN" ? Rows::Kind::kBoolean : Rows::Kind::kText;
}

// Trino sends a struct as an array.
Json WithNames(Json value, const bound::Type& type) {
  if (!value.is_structured()) return value;
  if (type.id != "STRUCT") {
    for (Json& item : value) item = WithNames(std::move(item), type.members.back());
    return value;
  }
  Json object = Json::object();
  for (size_t i = 0; i < type.members.size(); ++i) {
    object[type.names[i]] = WithNames(value.at(i), type.members[i]);
  }
  return object;
}

}  // namespace

std::string ResultList(const std::vector<Term>& columns) {
  std::vector<std::string> list;
  for (const Term& column : columns) {
    const bound::Type& type = column.type;
    if (type.id == "INTERVAL") {
      list.push_back(Fill("CAST({0} AS varchar) || ' microseconds'", {column}));
    } else if (type.id == "BLOB") {
      list.push_back(Fill(R"(regexp_replace(to_hex({0}), '..', '\\x$0'))", {column}));
    } else {
      list.push_back(type.nested() ? column.sql : AsText(column));
    }
  }
  return Join(list, ", ");
}

Rows ReadRows(const std::vector<Json>& rows, const std::vector<Term>& columns,
              const std::vector<duck::ColumnType>& described) {
  Rows result;
  for (size_t i = 0; i < columns.size(); ++i) {
    result.columns.push_back({described.at(i).name, described[i].type, KindOf(columns[i].type)});
  }
  for (const Json& row : rows) {
    std::vector<Rows::Cell>& cells = result.cells.emplace_back(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      const Json& value = row.at(i);
      if (value.is_null()) continue;
      cells[i] = value.is_string() ? value.get<std::string>()
                                   : DumpJson(WithNames(value, columns[i].type));
    }
  }
  return result;
}

}  // namespace cupel::trino
