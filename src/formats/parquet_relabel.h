// DuckDB changes or refuses some valid Parquet because of what the footer calls a column. It reads
// a copy whose footer calls the same bytes something plainer.
#pragma once

#include <cstddef>
#include <set>
#include <string>

namespace cupel::bronze {

// False for a damaged footer too.
bool HasMapWithoutValues(const std::string& path);

// In the copy, INT96 and geometry are plain bytes and zoned nanoseconds are unzoned, if they are
// among `elements`, which are places in the file's schema. A map without values is a list of its
// keys. Throws kData for a damaged footer.
void CopyRelabelled(const std::string& path, const std::set<size_t>& elements,
                    const std::string& copy);

}  // namespace cupel::bronze
