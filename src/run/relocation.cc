#include "run/relocation.h"

#include <fmt/format.h>

#include <map>

#include "base/ids.h"
#include "base/quote.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/file_layout.h"
#include "storage/location.h"
#include "table/iceberg/manifest.h"
#include "table/iceberg/metadata_file.h"

namespace cupel {
namespace {

class Relocation {
 public:
  // A table may have gone with its whole warehouse, or have been copied alone, without its
  // metadata.
  enum class Move { kWarehouse, kCopy };

  Relocation(iceberg::TableMetadata metadata, std::string location, Move move, Storage& storage,
             const std::function<duck::Instance&()>& duckdb)
      : metadata_(std::move(metadata)),
        move_(move),
        from_(RootOf(NormalLocation(metadata_.location))),
        to_(RootOf(location)),
        storage_(storage),
        duckdb_(duckdb) {
    metadata_.location = std::move(location);
  }

  iceberg::TableMetadata Run() && {
    for (auto& stored : metadata_.snapshots) {
      Snapshot snapshot = stored->get();
      snapshot.manifest_list = MoveList(snapshot);
      stored = std::make_shared<const iceberg::StoredSnapshot>(snapshot);
    }
    for (auto& [key, value] : metadata_.properties) {
      if (key.starts_with("write.") && key.ends_with(".path")) value = Moved(value);
    }
    // These name the old place, and the table is whole without them.
    metadata_.metadata_log.clear();
    metadata_.statistics.clear();
    return std::move(metadata_);
  }

 private:
  // Of <warehouse>/<schema>/<table>/_iceberg, the folder that has gone as a whole.
  std::string RootOf(const std::string& table) const {
    return move_ == Move::kCopy ? ParentOf(table) : ParentOf(ParentOf(ParentOf(table)));
  }

  std::string ReadAvro(const std::string& location) const {
    return storage_.Read(move_ == Move::kCopy ? location : Moved(location));
  }

  std::string Moved(const std::string& location) const {
    const std::string normal = NormalLocation(location);
    return IsInside(from_, normal) ? to_ + normal.substr(from_.size()) : location;
  }

  std::string WriteAvro(const std::string& name, const std::string& bytes) {
    std::string location = JoinLocation(metadata_.location, fmt::format("metadata/{}.avro", name));
    storage_.Write(location, bytes);
    return location;
  }

  std::string MoveList(const Snapshot& snapshot) {
    std::vector<iceberg::ManifestFile> manifests =
        iceberg::ParseManifestList(ReadAvro(snapshot.manifest_list));
    for (iceberg::ManifestFile& manifest : manifests) {
      const auto [known, added] = manifests_.try_emplace(manifest.location, manifest);
      if (added) MoveManifest(known->second);
      manifest.location = known->second.location;
      manifest.bytes = known->second.bytes;
    }
    return WriteAvro(fmt::format("snap-{}-{}", snapshot.id, NewUuid()),
                     iceberg::FormatManifestList(manifests, snapshot));
  }

  void MoveManifest(iceberg::ManifestFile& manifest) {
    std::vector<iceberg::ManifestEntry> entries =
        iceberg::ParseManifest(ReadAvro(manifest.location), manifest, metadata_);
    for (iceberg::ManifestEntry& entry : entries) {
      DataFile& file = entry.file;
      file.location = Moved(file.location);
      if (file.content != FileContent::kPositionDeletes || !entry.live()) continue;
      const auto [known, added] = deletes_.try_emplace(file.location);
      if (added) known->second = MoveDeletes(file.location);
      file.location = known->second.location;
      file.bytes = known->second.bytes;
      file.stats = known->second.stats;
    }
    const std::string bytes = iceberg::FormatManifest(entries, manifest, metadata_);
    manifest.location = WriteAvro(NewUuid() + "-m0", bytes);
    manifest.bytes = std::ssize(bytes);
  }

  // A position delete file names its data files too.
  DataFile MoveDeletes(const std::string& location) {
    duck::Session session(duckdb_());
    session.instance().Reach(location);
    const std::string sql = fmt::format(
        "SELECT CASE WHEN starts_with(path, {0}) THEN {1} || substr(path, length({0}) + 1) "
        "ELSE path END AS file_path, pos FROM (SELECT regexp_replace(regexp_replace(file_path, "
        "'^file:/+', '/'), '^s3a:', 's3:') AS path, pos "
        "FROM read_parquet({2}, hive_partitioning = false)) ORDER BY ALL",
        QuoteText(from_ + "/"), QuoteText(to_ + "/"), duck::FileListSql({location}));
    const Schema schema = {
        .fields = {{.id = kDeletePathFieldId, .name = "file_path", .required = true},
                   {.id = kDeletePositionFieldId,
                    .name = "pos",
                    .type = {.id = TypeId::kLong},
                    .required = true}}};
    DataFile file = duck::WriteFiles(session, storage_, sql,
                                     {.folder = JoinLocation(metadata_.location, "data"),
                                      .schema = schema,
                                      .single_file = true})
                        .at(0);
    const Rows bounds =
        session.Query(fmt::format("SELECT min(file_path), max(file_path) FROM ({})", sql));
    file.stats[kDeletePathFieldId].lower = bounds.Text(0, 0);
    file.stats[kDeletePathFieldId].upper = bounds.Text(0, 1);
    return file;
  }

  iceberg::TableMetadata metadata_;
  Move move_;
  std::string from_;
  std::string to_;
  Storage& storage_;
  const std::function<duck::Instance&()>& duckdb_;
  // Snapshots share manifests, and manifests delete files. Both are by their old locations.
  std::map<std::string, iceberg::ManifestFile> manifests_;
  std::map<std::string, DataFile> deletes_;
};

}  // namespace

std::string RelocateTable(const std::string& metadata_location, Storage& storage,
                          const std::function<duck::Instance&()>& duckdb) {
  iceberg::TableMetadata metadata =
      iceberg::ParseMetadata(storage.Read(metadata_location), metadata_location);
  const std::string here = ParentOf(ParentOf(metadata_location));
  if (NormalLocation(metadata.location) == here) return metadata_location;
  const std::string next = iceberg::NextMetadataLocation(here, metadata_location);
  storage.Write(
      next, iceberg::FormatMetadata(
                Relocation(std::move(metadata), here, Relocation::Move::kWarehouse, storage, duckdb)
                    .Run()));
  return next;
}

iceberg::TableMetadata MetadataOfCopy(const Table& table, const std::string& location,
                                      Storage& storage,
                                      const std::function<duck::Instance&()>& duckdb) {
  return Relocation(table.metadata(), location, Relocation::Move::kCopy, storage, duckdb).Run();
}

}  // namespace cupel
