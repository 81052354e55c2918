#include "base/error.h"
#include "table/iceberg/avro_container.h"
#include "table/iceberg/manifest.h"
#include "table/iceberg/manifest_schemas.h"

namespace cupel::iceberg {
namespace {

using avro::Decoder;
using avro::Node;

FieldSummary ReadSummary(Decoder& in, const Node& record) {
  FieldSummary summary;
  in.Fields(record, [&](int id, const Node& type) {
    switch (id) {
      case 509:
        summary.contains_null = in.Boolean(type);
        break;
      case 518:
        summary.contains_nan = in.Boolean(type);
        break;
      case 510:
        summary.lower = in.Text(type);
        break;
      case 511:
        summary.upper = in.Text(type);
        break;
      default:
        in.Skip(type);
    }
  });
  return summary;
}

ManifestFile ReadManifestFile(Decoder& in, const Node& record) {
  ManifestFile manifest;
  int counts = 0;
  in.Fields(record, [&](int id, const Node& type) {
    if ((id >= 504 && id <= 506) || (id >= 512 && id <= 514)) ++counts;
    switch (id) {
      case 500:
        manifest.location = in.Text(type);
        break;
      case 501:
        manifest.bytes = in.Integer(type);
        break;
      case 502:
        manifest.spec_id = static_cast<int>(in.Integer(type));
        break;
      case 517:
        manifest.deletes = in.Integer(type) != 0;
        break;
      case 515:
        manifest.sequence_number = in.Integer(type);
        break;
      case 516:
        manifest.min_sequence_number = in.Integer(type);
        break;
      case 503:
        manifest.added_by = in.Integer(type);
        break;
      case 504:
        manifest.added_files = in.Integer(type);
        break;
      case 505:
        manifest.existing_files = in.Integer(type);
        break;
      case 506:
        manifest.deleted_files = in.Integer(type);
        break;
      case 512:
        manifest.added_rows = in.Integer(type);
        break;
      case 513:
        manifest.existing_rows = in.Integer(type);
        break;
      case 514:
        manifest.deleted_rows = in.Integer(type);
        break;
      case 507:
        in.Items(type,
                 [&](const Node& item) { manifest.partitions.push_back(ReadSummary(in, item)); });
        break;
      case 519:
        throw Error(ErrorKind::kUnsupported, "it uses encryption, which is not read");
      default:
        in.Skip(type);
    }
  });
  if (manifest.location.empty()) throw Error(ErrorKind::kData, "an entry names no manifest");
  manifest.counted = counts == 6;
  return manifest;
}

void WriteManifestFile(const ManifestFile& manifest, avro::Encoder& out) {
  out.Bytes(manifest.location);
  for (const int64_t number :
       {manifest.bytes, int64_t{manifest.spec_id}, int64_t{manifest.deletes},
        manifest.sequence_number, manifest.min_sequence_number, manifest.added_by,
        manifest.added_files, manifest.existing_files, manifest.deleted_files, manifest.added_rows,
        manifest.existing_rows, manifest.deleted_rows}) {
    out.Long(number);
  }
  out.Optional(true);
  out.Array(manifest.partitions, [&](const FieldSummary& summary) {
    out.Boolean(summary.contains_null);
    if (out.Optional(summary.contains_nan.has_value())) out.Boolean(*summary.contains_nan);
    if (out.Optional(summary.lower.has_value())) out.Bytes(*summary.lower);
    if (out.Optional(summary.upper.has_value())) out.Bytes(*summary.upper);
  });
}

}  // namespace

std::vector<ManifestFile> ParseManifestList(std::string_view bytes) {
  std::vector<ManifestFile> manifests;
  avro::Container(bytes).ForEach(
      [&](Decoder& in, const Node& record) { manifests.push_back(ReadManifestFile(in, record)); });
  return manifests;
}

std::string FormatManifestList(const std::vector<ManifestFile>& manifests,
                               const Snapshot& snapshot) {
  avro::Encoder out;
  for (const ManifestFile& manifest : manifests) WriteManifestFile(manifest, out);
  return avro::FormatContainer(
      ManifestListSchema(),
      {{"format-version", "2"},
       {"snapshot-id", std::to_string(snapshot.id)},
       {"parent-snapshot-id", snapshot.parent ? std::to_string(*snapshot.parent) : "null"},
       {"sequence-number", std::to_string(snapshot.sequence_number)}},
      out.bytes(), static_cast<int64_t>(manifests.size()));
}

}  // namespace cupel::iceberg
