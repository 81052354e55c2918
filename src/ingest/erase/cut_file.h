// The original of a load that has lost rows, as a file to read again.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/cut_loads.h"
#include "engine/engine.h"
#include "formats/source_file.h"

namespace cupel::bronze {

// Any load's original, at the local `path`. The rows of one that was cut keep their numbers.
std::unique_ptr<SourceFile> OpenOriginal(const Load& load, const std::string& path,
                                         const ReadContext& context);

// Writes a query's rows, which have the schema's columns and _row, as one numbered data file in a
// load's folder. Nothing for no rows.
std::optional<DataFile> WriteNumbered(const std::string& sql, Schema schema,
                                      const std::string& folder, const ReadContext& context);

// The text of an original, with the lines of the rows at `places` left empty. Nothing unless it
// then reads as just its other rows.
std::optional<std::string> TextWithout(const Load& load, const std::string& path,
                                       const std::vector<int64_t>& places,
                                       const ReadContext& context);

}  // namespace cupel::bronze
