#include "engine/duckdb/file_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/quote.h"
#include "base/text.h"
#include "storage/location.h"

namespace cupel::duck {
namespace {

// The fields of one file, at every depth.
struct Footer {
  std::map<int, std::string> names_by_id;
  std::set<std::string> lower_names;
};

bool HoldsStruct(const Field& field) {
  return field.type.id == TypeId::kStruct || std::ranges::any_of(field.type.fields, HoldsStruct);
}

bool NeedsFooters(const Scan& scan) {
  if (scan.lookup == ColumnLookup::kFieldIdOrName) return true;
  if (scan.lookup == ColumnLookup::kFieldId) {
    return std::ranges::any_of(scan.schema.fields, HoldsStruct);
  }
  return std::ranges::any_of(scan.names, [](const auto& entry) {
    return std::ranges::any_of(entry.second, [&](const std::string& name) {
      return !SameName(name, entry.second.front());
    });
  });
}

std::map<std::string, Footer> ReadFooters(Session& session, const Scan& scan) {
  std::set<std::string> locations;
  for (const ScanTask& task : scan.tasks) locations.insert(task.file.location);
  // Column 0 is the root, to which some writers give an id of its own.
  const Rows rows = session.Query(
      fmt::format("SELECT file_name, name, field_id FROM parquet_schema({}) WHERE column_id > 0",
                  FileListSql({locations.begin(), locations.end()})));
  std::map<std::string, Footer> footers;
  for (size_t i = 0; i < rows.size(); ++i) {
    Footer& footer = footers[NormalLocation(rows.Text(i, 0))];
    footer.lower_names.insert(Lower(rows.Text(i, 1)));
    if (rows.cells[i][2])
      footer.names_by_id[static_cast<int>(rows.Integer(i, 2))] = rows.Text(i, 1);
  }
  return footers;
}

std::string NameInFile(const Field& field, const Scan& scan, const Footer& footer, bool by_id) {
  std::string absent = fmt::format("cupel_absent_field_{}", field.id);
  if (by_id) {
    const auto found = footer.names_by_id.find(field.id);
    return found == footer.names_by_id.end() ? absent : found->second;
  }
  const auto mapped = scan.names.find(field.id);
  if (mapped == scan.names.end()) return field.name;
  for (const std::string& name : mapped->second) {
    if (footer.lower_names.contains(Lower(name))) return name;
  }
  return mapped->second.empty() ? absent : mapped->second.front();
}

FileLayout LayoutOf(const Scan& scan, const Footer& footer) {
  FileLayout layout;
  layout.by_id = scan.lookup == ColumnLookup::kFieldId ||
                 (scan.lookup == ColumnLookup::kFieldIdOrName && !footer.names_by_id.empty());
  const auto visit = [&](const auto& self, const Field& field, bool named) -> void {
    if (named) {
      std::string name = NameInFile(field, scan, footer, layout.by_id);
      if (!SameName(name, field.name)) layout.names[field.id] = std::move(name);
    }
    for (const Field& child : field.type.fields)
      self(self, child, field.type.id == TypeId::kStruct);
  };
  for (const Field& field : scan.schema.fields) visit(visit, field, !layout.by_id);
  return layout;
}

std::string EscapeGlob(const std::string& location) {
  if (location.starts_with("http://") || location.starts_with("https://")) return location;
  std::string escaped;
  for (const char c : NormalLocation(location)) {
    if (c == '*' || c == '?' || c == '[') {
      escaped += {'[', c, ']'};
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace

const std::string& FileLayout::NameOf(const Field& field) const {
  const auto found = names.find(field.id);
  return found == names.end() ? field.name : found->second;
}

std::vector<FileLayout> FindLayouts(Session& session, const Scan& scan) {
  std::vector<FileLayout> layouts;
  if (scan.tasks.empty() || !NeedsFooters(scan)) {
    layouts.assign(scan.tasks.size(), LayoutOf(scan, {}));
    return layouts;
  }
  const std::map<std::string, Footer> footers = ReadFooters(session, scan);
  for (const ScanTask& task : scan.tasks) {
    layouts.push_back(LayoutOf(scan, footers.at(NormalLocation(task.file.location))));
  }
  return layouts;
}

std::string FileListSql(const std::vector<std::string>& locations) {
  std::vector<std::string> literals;
  literals.reserve(locations.size());
  for (const std::string& location : locations) literals.push_back(QuoteText(EscapeGlob(location)));
  return "[" + Join(literals, ", ") + "]";
}

}  // namespace cupel::duck
