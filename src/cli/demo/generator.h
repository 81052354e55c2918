// Synthetic trip files with the columns, the daily rhythm and the faults of the real ones. Every
// value is a hash of the seed and the row's number, so the rows do not depend on the threads.
#pragma once

#include <cstdint>
#include <string>

#include "base/context.h"

namespace cupel::cli {

struct SyntheticTrips {
  enum class Kind { kRides, kTaxi };
  Kind kind = Kind::kTaxi;
  int64_t rows = 0;
  int64_t first_day = 0;  // Since 1970.
  int days = 1;
  int64_t seed = 1;

  // Covers the month "YYYY-MM", or the day "YYYY-MM-DD". These throw kUsage.
  void SetMonth(const std::string& month);
  void SetDay(const std::string& day);
  // As the real files are named: yellow_tripdata_2025-06.parquet.
  std::string FileName() const;
};

// Throws kUsage for a value of --rows that cannot be made.
void RequireRowCount(int64_t rows);

// Writes one Parquet file, which appears whole or not at all.
void WriteTrips(const SyntheticTrips& trips, const std::string& path, Context& context);

// Writes the file into a folder under its usual name, and returns its path. Taxi trips get a zone
// lookup beside them, unless there is one.
std::string LandTrips(const SyntheticTrips& trips, const std::string& folder, Context& context);

}  // namespace cupel::cli
