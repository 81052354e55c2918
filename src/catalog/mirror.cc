#include "catalog/mirror.h"

#include "table/delta/mirror.h"
#include "table/iceberg/metadata.h"
#include "table/iceberg/metadata_file.h"

namespace cupel {
namespace {

class DeltaLog final : public Mirror {
 public:
  DeltaLog(Storage& storage, delta::ParquetAccess& parquet)
      : storage_(storage), parquet_(parquet) {}

  std::string_view name() const override { return "Delta mirror"; }
  void CatchUp(const Table& table) override { delta::Mirror(table, storage_, parquet_); }

 private:
  Storage& storage_;
  delta::ParquetAccess& parquet_;
};

class VersionHint final : public Mirror {
 public:
  explicit VersionHint(Storage& storage) : storage_(storage) {}

  std::string_view name() const override { return "version hint"; }
  void CatchUp(const Table& table) override {
    storage_.Replace(iceberg::VersionHintLocation(table.metadata().location),
                     iceberg::VersionHint(table.metadata_location()));
  }

 private:
  Storage& storage_;
};

}  // namespace

std::unique_ptr<Mirror> DeltaLogMirror(Storage& storage, delta::ParquetAccess& parquet) {
  return std::make_unique<DeltaLog>(storage, parquet);
}

std::unique_ptr<Mirror> VersionHintMirror(Storage& storage) {
  return std::make_unique<VersionHint>(storage);
}

}  // namespace cupel
