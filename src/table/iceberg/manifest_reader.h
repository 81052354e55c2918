// Reads manifest lists and manifests from storage. They never change, so the most recently used are
// kept, up to a fixed size. Safe across threads.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "storage/storage.h"
#include "table/iceberg/manifest.h"

namespace cupel::iceberg {

class ManifestReader {
 public:
  // Where a file is now, given where the metadata says it is.
  using Relocate = std::function<std::string(const std::string&)>;

  explicit ManifestReader(std::shared_ptr<Storage> storage, Relocate relocate = {});
  ~ManifestReader();

  Storage& storage();  // Where its tables' files are.

  // Every manifest is counted.
  std::shared_ptr<const std::vector<ManifestFile>> List(const Snapshot& snapshot,
                                                        const TableMetadata& metadata);
  std::shared_ptr<const std::vector<ManifestEntry>> Entries(const ManifestFile& manifest,
                                                            const TableMetadata& metadata);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel::iceberg
