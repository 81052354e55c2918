#include "engine/duckdb/private_database.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/quote.h"
#include "base/text.h"

namespace cupel::duck {

PrivateDatabase::~PrivateDatabase() {
  if (name_.empty()) return;
  try {
    session_.Execute(fmt::format("USE {}; DETACH {}", QuoteName(former_), name_));
  } catch (const Error& error) {
    session_.instance().context().log.Debug(error.what());  // Cancelled: it goes with the instance.
  }
}

const std::string& PrivateDatabase::name() {
  if (name_.empty()) {
    former_ = session_.Query("SELECT current_database()").Text(0, 0);
    const std::string name = "cupel_" + Hex(RandomBytes(8));
    session_.Execute(fmt::format("ATTACH ':memory:' AS {0}; USE {0}", name));
    name_ = name;
  }
  return name_;
}

void PrivateDatabase::Show(const std::map<TableName, std::string>& definitions) {
  const char* kind = form_ == Form::kView ? "VIEW" : "TABLE";
  for (auto entry = shown_.begin(); entry != shown_.end();) {
    const auto& [table, definition] = *entry;
    if (const auto same = definitions.find(table);
        same != definitions.end() && same->second == definition) {
      ++entry;
      continue;
    }
    session_.Execute(fmt::format("DROP {} {}.{}.{}", kind, name(), QuoteName(table.schema),
                                 QuoteName(table.name)));
    entry = shown_.erase(entry);
  }
  for (const auto& [table, definition] : definitions) {
    if (shown_.contains(table)) continue;
    const std::string schema = name() + "." + QuoteName(table.schema);
    if (!schemas_.contains(schema)) session_.Execute("CREATE SCHEMA IF NOT EXISTS " + schema);
    schemas_.insert(schema);
    session_.Execute(fmt::format("CREATE {} {}.{} {}", kind, schema, QuoteName(table.name),
                                 (form_ == Form::kView ? "AS " : "") + definition));
    shown_[table] = definition;
  }
}

}  // namespace cupel::duck
