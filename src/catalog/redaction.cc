#include "catalog/redaction.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/json.h"
#include "base/text.h"
#include "catalog/alerts.h"
#include "catalog/audit.h"

namespace cupel {
namespace {

constexpr size_t kShortestValue = 3;
constexpr std::string_view kMark = "[erased]";
constexpr std::string_view kSamples = ", such as {";

struct Place {
  const char* table;
  const char* column;
  bool json = false;
};

constexpr auto kPlaces = std::to_array<Place>({{"cupel_runs", "record", true},
                                               {"cupel_steps", "record", true},
                                               {"cupel_sources", "error"},
                                               {"cupel_alerts", "message"},
                                               {"cupel_deliveries", "body", true},
                                               {"cupel_audit", "detail"}});

bool IsWordAt(const std::string& text, size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

std::string RedactRecord(const Redactor& redactor, const std::string& text) {
  const Json before = ParseJson(text, "a record of the catalog");
  Json record = before;
  const auto redact = [&](Json& words) {
    if (words.is_string()) words = redactor.Redact(words);
  };
  for (const char* key : {"error", "notices", "reason", "text", "message"}) {
    if (record.contains(key)) std::ranges::for_each(record[key], redact);
  }
  return record == before ? text : DumpJson(record);
}

}  // namespace

void Redactor::Add(std::string_view value) {
  value = Trim(value);
  if (value.size() < kShortestValue || kMark.find(value) != std::string_view::npos) return;
  // As a message would quote it, and as a URL does.
  const std::string quoted = DumpJson(value);
  for (const std::string& form : {std::string(value), quoted.substr(1, quoted.size() - 2),
                                  PercentEncode(value), ReplaceAll(value, "'", "''")}) {
    values_.insert(Lower(form));
    sizes_.insert(form.size());
  }
}

std::string Redactor::Redact(std::string text) const {
  for (size_t at = 0; (at = text.find(kSamples, at)) != std::string::npos;) {
    text.replace(at, text.find('\n', at) - at, fmt::format(", such as {}", kMark));
  }
  const std::string lower = Lower(text);
  std::string redacted;
  for (size_t at = 0; at < text.size();) {
    const auto stands = [&](size_t size) {
      return size <= text.size() - at &&
             !(IsWordAt(text, at + size - 1) && IsWordAt(text, at + size)) &&
             values_.contains(lower.substr(at, size));
    };
    const bool within = at > 0 && IsWordAt(text, at - 1) && IsWordAt(text, at);
    const auto size = within ? sizes_.end() : std::ranges::find_if(sizes_, stands);
    redacted += size == sizes_.end() ? std::string_view(text).substr(at, 1) : kMark;
    at += size == sizes_.end() ? 1 : *size;
  }
  return redacted;
}

void PrepareRedaction(Catalog& catalog) {
  const AlertStore alerts(catalog);
  CreateAuditTable(catalog.database());
}

Redacted RedactCatalog(const Redactor& redactor, Catalog& catalog) {
  Database& database = catalog.database();
  Redacted redacted;
  for (const auto& [table, column, json] : kPlaces) {
    for (const DbRow& row : database.Query(
             fmt::format("SELECT DISTINCT {} FROM {} WHERE catalog_name = ?", column, table),
             {catalog.name()})) {
      const std::string before = row.Text(0);
      const std::string after = json ? RedactRecord(redactor, before) : redactor.Redact(before);
      if (after == before) continue;
      ++redacted.messages;
      const bool of_step = std::string_view(table) == "cupel_steps";
      const bool of_run = of_step || std::string_view(table) == "cupel_runs";
      for (const DbRow& changed : database.Query(
               fmt::format(
                   "UPDATE {0} SET {1} = ? WHERE catalog_name = ? AND {1} = ? RETURNING {2}", table,
                   column, of_step ? "run_id" : (of_run ? "id" : "0")),
               {after, catalog.name(), before})) {
        if (of_run) redacted.runs.insert(changed.Integer(0));
      }
    }
  }
  return redacted;
}

bool ClearFreePages(Catalog& catalog, bool postgres) {
  Database& database = catalog.database();
  if (postgres) {
    for (const Place& place : kPlaces)
      database.Execute(fmt::format("VACUUM (FULL, ANALYZE) {}", place.table), {});
    return true;
  }
  database.Execute("VACUUM", {});
  return database.Query("PRAGMA wal_checkpoint(TRUNCATE)", {}).at(0).Integer(0) == 0;
}

}  // namespace cupel
