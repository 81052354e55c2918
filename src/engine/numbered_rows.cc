#include "engine/numbered_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quote.h"
#include "storage/location.h"
#include "table/provenance.h"

namespace cupel {
namespace {

constexpr int kNumberFieldId = 1'000'000'000;  // Far above any that a table gives out.

}  // namespace

Field NumberField() { return {.id = kNumberFieldId, .name = kRowColumn, .type = {TypeId::kLong}}; }

bool HasNumberedFiles(const Scan& scan) {
  return std::ranges::any_of(scan.tasks, [](const ScanTask& task) {
    return NameOf(ParentOf(task.file.location)) == kNumberedFolder;
  });
}

Scan WithNumbers(Scan scan) {
  if (HasNumberedFiles(scan)) scan.schema.fields.push_back(NumberField());
  return scan;
}

std::string WithRowColumn(const Scan& scan, const std::string& placed, const std::string& place) {
  return fmt::format(
      fmt::runtime(scan.schema.Find(kRowColumn) == nullptr
                       ? "(SELECT *, {0} AS {1} FROM {2} AS placed)"
                       : "(SELECT * REPLACE (coalesce({1}, {0}) AS {1}) FROM {2} AS placed)"),
      QuoteName(place), QuoteName(kRowColumn), placed);
}

std::string NumberedRelation(Engine& engine, const Scan& scan, const std::string& file) {
  if (!HasNumberedFiles(scan)) return engine.Relation(scan, {.row = kRowColumn, .file = file});
  const std::string place = "cupel$place";
  const Scan numbered = WithNumbers(scan);
  const std::string placed = engine.Relation(numbered, {.row = place, .file = file});
  return fmt::format("(SELECT * EXCLUDE ({}) FROM {} AS numbered)", QuoteName(place),
                     WithRowColumn(numbered, placed, place));
}

}  // namespace cupel
