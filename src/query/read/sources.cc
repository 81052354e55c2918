#include "query/read/sources.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/text.h"
#include "catalog/superseded.h"
#include "query/read/metadata_tables.h"
#include "query/read/record_tables.h"
#include "storage/location.h"
#include "table/iceberg/foreign.h"
#include "table/row_view.h"

namespace cupel::sql {
namespace {

bool IsRecord(const TableName& name) { return name.schema == kRecordSchema; }

// From the working folder if it is there, as with DuckDB's own readers, and else from the project.
std::string FindLocation(const std::string& root, const std::string& location) {
  std::error_code ignored;
  const bool here = IsLocal(location) && std::filesystem::exists(location, ignored);
  return ResolveLocation(here ? std::filesystem::current_path().string() : root, location);
}

bool HasOneFile(const Snapshot& snapshot) {
  const auto files = snapshot.summary.find("total-data-files");
  return files != snapshot.summary.end() && (files->second == "0" || files->second == "1");
}

}  // namespace

bool IsOwnCatalog(const Project& project, const std::string& name) {
  return HasName({"iceberg", "delta", project.name}, name);
}

SnapshotId CurrentSnapshotId(const Table& table) {
  const Snapshot* snapshot = table.current_snapshot();
  return snapshot == nullptr ? 0 : snapshot->id;
}

Sources::Sources(Lakehouse& lakehouse, std::string default_schema, TablePtr pinned)
    : lakehouse_(lakehouse), default_schema_(std::move(default_schema)) {
  if (pinned) loaded_[pinned->name()] = pinned;
}

const std::map<TableName, std::string>& Sources::Pointers() {
  if (!pointers_) pointers_ = lakehouse_.catalog().Pointers();
  return *pointers_;
}

TableName Sources::Guarded(const Mention& mention) {
  const std::string& last = mention.name.back();
  TableName name = {mention.name.size() > 1 ? mention.name.end()[-2] : default_schema_,
                    last.substr(0, last.rfind('$'))};
  if (Pointers().contains(name)) return name;
  for (const auto& [known, pointer] : Pointers()) {
    if (SameName(known.schema, name.schema) && SameName(known.name, name.name)) return known;
  }
  name = {Lower(name.schema), Lower(name.name)};
  if (name.schema == "information_schema") name.schema = kRecordSchema;
  return name;
}

bool Sources::Exists(const Mention& mention) {
  if (mention.name.size() > 2 && !IsOwnCatalog(lakehouse_.project(), mention.name[0])) return false;
  const TableName name = Guarded(mention);
  return IsRecord(name) || Pointers().contains(name);
}

bool Sources::KnowsSchema(const Mention& mention) {
  return mention.name.size() > 1 && HasName(lakehouse_.catalog().Schemas(), mention.name.end()[-2]);
}

void Sources::Missing(const Mention& mention, bool suggest) {
  const std::string written = Join(mention.name, ".");
  const TableName name = Guarded(mention);
  std::string hint;
  if (suggest) {
    std::vector<std::string> names;
    for (const auto& [known, pointer] : Pointers()) {
      names.push_back(known.ToString());
      if (SameName(known.name, name.name)) hint = fmt::format("did you mean \"{}\"?", names.back());
    }
    if (hint.empty()) hint = DidYouMean(name.ToString(), names);
    if (hint.empty()) hint = "SHOW TABLES lists the tables";
    const Project& project = lakehouse_.project();
    if (!Pointers().contains(name) && (project.FindBronze(name) || project.FindDerived(name))) {
      hint = "`cupel run` builds it";
    }
  }
  throw Error(ErrorKind::kNotFound, "there is no table " + written, hint);
}

TablePtr Sources::Load(const TableName& name) {
  TablePtr& table = loaded_[name];
  if (table) return table;
  try {
    return table = lakehouse_.warehouse().Open(name, Pointers().at(name));
  } catch (const Error& error) {
    // Later commits may have removed that version's file already.
    if (error.kind() != ErrorKind::kNotFound) throw;
    return table = lakehouse_.warehouse().Get(name);
  }
}

Source Sources::Open(const Mention& mention, const std::optional<Moment>& moment, bool suggest) {
  if (!Exists(mention)) Missing(mention, suggest);
  const TableName name = Guarded(mention);
  if (IsRecord(name)) {
    if (moment) throw Error(ErrorKind::kSql, name.ToString() + " has no past versions");
    return {.name = name, .sql = RecordTableSql(lakehouse_.warehouse(), mention.name.back())};
  }
  const std::string last = Lower(mention.name.back());
  const bool in_force = last.ends_with(kCurrentRows);
  const std::string kind = in_force || last.ends_with(kAllRows) ? "" : SplitMetadataName(last).kind;
  const TablePtr table = Load(name);
  const bool delta = mention.name.size() > 2 && SameName(mention.name[0], "delta");
  if (delta && !lakehouse_.project().delta) {
    throw Error(ErrorKind::kNotFound, name.ToString() + " has no Delta log",
                "add delta to `formats:` in cupel.yml");
  }
  Source source = delta ? OpenDelta(table->location(), table.get(), kind, moment)
                        : OpenIceberg(table, kind, moment);
  source.name = name;
  source.table = table;
  const BronzeTable* bronze = lakehouse_.project().FindBronze(name);
  if (!in_force || bronze == nullptr) return source;
  const std::set<LoadId> loads = SupersededLoads(lakehouse_.catalog(), name, bronze->supersede);
  if (loads.empty() && !bronze->supersede) return source;
  if (moment) {
    throw Error(ErrorKind::kSql, "$current has no past versions",
                "leave out $current, and choose loads by _load_id");
  }
  source.current = false;
  source.plan = [all = source.plan, loads](const Predicate& filter) {
    Scan scan = all(filter);
    TakeLoads(scan, loads);
    return scan;
  };
  return source;
}

std::optional<Moment> Sources::MomentOf(const Mention& mention,
                                        const std::map<TableName, SnapshotId>& snapshots) {
  const TableName name = Guarded(mention);
  if (!Pointers().contains(name)) return std::nullopt;
  const auto pinned = snapshots.find(name);
  if (pinned == snapshots.end()) {
    throw Error(ErrorKind::kNotFound, name.ToString() + " is newer than this transaction");
  }
  if (pinned->second == CurrentSnapshotId(*Load(name))) return std::nullopt;
  if (pinned->second == 0) return Moment{.unit = kBeforeAnySnapshot};
  return Moment{.unit = "version", .value = std::to_string(pinned->second)};
}

Source Sources::OpenIceberg(const TablePtr& table, const std::string& kind,
                            const std::optional<Moment>& moment) {
  const Snapshot* snapshot =
      moment ? SnapshotAt(*table, *moment, &lakehouse_.catalog()) : table->current_snapshot();
  if (!kind.empty()) return {.sql = IcebergMetadataSql(*table, snapshot, kind)};
  const bool past = moment && snapshot != nullptr;
  return {.current = !moment,
          .one_file = snapshot == nullptr || HasOneFile(*snapshot),
          .schema = past ? table->SchemaOf(*snapshot) : table->schema(),
          .plan = [table, snapshot, past](const Predicate& filter) {
            if (snapshot == nullptr) return Scan{.schema = table->schema()};
            return table->PlanScan({past ? std::optional(snapshot->id) : std::nullopt, filter});
          }};
}

Source Sources::OpenDelta(const std::string& location, const Table* mirrored,
                          const std::string& kind, const std::optional<Moment>& moment) {
  if (kind == "history") return {.sql = DeltaHistorySql(location, lakehouse_.storage())};
  if (!kind.empty() && kind != "files") {
    throw Error(ErrorKind::kSql, fmt::format("a Delta table has no ${}", kind),
                "it has $history and $files");
  }
  delta::VersionChoice choice;
  if (moment) choice = DeltaVersionAt(mirrored, *moment, &lakehouse_.catalog());
  const delta::Reader reader(location, lakehouse_.storage(), lakehouse_.parquet(), choice);
  if (kind == "files") return {.sql = DeltaFilesSql(reader.PlanScan())};
  return {.schema = reader.schema(),
          .plan = [reader](const Predicate& filter) { return reader.PlanScan(filter); }};
}

Source Sources::OpenLocation(const std::string& function, const std::string& location,
                             const std::optional<Moment>& moment) {
  const std::string found = FindLocation(lakehouse_.project().root, location);
  if (SameName(function, "delta_scan")) return OpenDelta(found, nullptr, "", moment);
  const iceberg::ForeignTable foreign(lakehouse_.storage(), found);
  const Table& table = foreign.table();
  const Snapshot* snapshot = moment ? SnapshotAt(table, *moment, nullptr) : nullptr;
  std::optional<SnapshotId> id;
  if (snapshot != nullptr) id = snapshot->id;
  return {
      .schema = id ? table.SchemaOf(*snapshot) : table.schema(),
      .plan = [foreign, id](const Predicate& filter) { return foreign.PlanScan({id, filter}); }};
}

}  // namespace cupel::sql
