#include "run/outside_files.h"

#include <filesystem>

#include "base/error.h"
#include "base/hash.h"
#include "storage/location.h"
#include "storage/storage.h"

namespace cupel {

OutsideState LookAtFiles(OutsideState named, Engines& engines) {
  for (const auto& [pattern, unknown] : std::exchange(named.files, {})) {
    duck::Session& session = engines.planner().session();
    session.instance().Reach(pattern);
    Sha256 versions;
    // DuckDB lists them, so that they are the files that it will read.
    const Rows files = session.Query("SELECT file FROM glob(?::VARCHAR) ORDER BY file", {pattern});
    for (size_t i = 0; i < files.size(); ++i) {
      const std::optional<FileInfo> file = engines.storage().Stat(
          ResolveLocation(std::filesystem::current_path().string(), files.Text(i, 0)));
      if (!file || file->version.empty()) named.untracked = WithoutSecrets(pattern);
      if (file) versions.Add(NameOf(file->location) + "\n" + file->version + "\n");
    }
    named.files[WithoutSecrets(pattern)] += versions.Finish();
  }
  return named;
}

}  // namespace cupel
