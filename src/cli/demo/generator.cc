#include "cli/demo/generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>
#include <vector>

#include "base/embedded_file.h"
#include "base/error.h"
#include "base/ids.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/duckdb/file_layout.h"
#include "engine/duckdb/session.h"
#include "project/variables.h"
#include "storage/storage.h"

namespace cupel {
std::vector<EmbeddedFile> GeneratorFiles();
}  // namespace cupel

namespace cupel::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kZoneCount = 265;
constexpr size_t kSlots = 4096;  // Of the tables that turn an even draw into a weighted one.

struct BusyZone {
  int id;
  std::string_view borough;
  std::string_view name;
  double weight;  // An ordinary zone has about 1.
};

constexpr std::array<BusyZone, 16> kBusyZones = {{
    {132, "Queens", "JFK Airport", 30},
    {237, "Manhattan", "Upper East Side South", 29},
    {161, "Manhattan", "Midtown Center", 28},
    {236, "Manhattan", "Upper East Side North", 25},
    {162, "Manhattan", "Midtown East", 21},
    {186, "Manhattan", "Penn Station/Madison Sq West", 20.5},
    {230, "Manhattan", "Times Sq/Theatre District", 20},
    {142, "Manhattan", "Lincoln Square East", 19},
    {138, "Queens", "LaGuardia Airport", 18.5},
    {170, "Manhattan", "Murray Hill", 17.5},
    {163, "Manhattan", "Midtown North", 17},
    {234, "Manhattan", "Union Sq", 16.5},
    {68, "Manhattan", "East Chelsea", 16},
    {79, "Manhattan", "East Village", 15},
    {48, "Manhattan", "Clinton East", 14.5},
    {164, "Manhattan", "Midtown South", 13},
}};

constexpr std::array<double, 24> kWorkdayHours = {20, 10, 6,  4,  5,  9,  19, 36, 48, 49, 49, 52,
                                                  56, 58, 64, 67, 66, 75, 80, 70, 66, 70, 61, 41};
constexpr std::array<double, 24> kWeekendHours = {62, 50, 37, 26, 16, 8,  10, 14, 22, 35, 46, 54,
                                                  60, 63, 64, 64, 66, 68, 69, 65, 58, 58, 60, 55};
constexpr std::array<double, 7> kWeekdays = {0.86, 0.97, 1.03, 1.09, 1.06, 1.05, 0.88};

// For each of kSlots + 1 evenly spaced shares of the total weight, where among the weights it is
// reached: an index with a fraction.
std::vector<double> Quantiles(const std::vector<double>& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> places;
  size_t index = 0;
  double before = 0;
  for (size_t slot = 0; slot <= kSlots; ++slot) {
    const double share = total * static_cast<double>(slot) / kSlots;
    while (index + 1 < weights.size() && before + weights[index] <= share) {
      before += weights[index++];
    }
    places.push_back(static_cast<double>(index) +
                     std::min((share - before) / weights[index], 0.9999));
  }
  return places;
}

std::vector<int> SecondSlots(const SyntheticTrips& trips) {
  std::vector<double> weights;
  for (int64_t day = trips.first_day; day < trips.first_day + trips.days; ++day) {
    const auto weekday = static_cast<size_t>(((day % 7) + 10) % 7);  // Day 0 was a Thursday.
    for (const double hour : weekday < 5 ? kWorkdayHours : kWeekendHours) {
      weights.push_back(hour * kWeekdays.at(weekday));
    }
  }
  std::vector<int> seconds;
  for (const double hour : Quantiles(weights)) seconds.push_back(static_cast<int>(hour * 3600));
  return seconds;
}

std::vector<int> ZoneSlots(SyntheticTrips::Kind kind) {
  std::vector<double> weights;
  for (int id = 1; id <= kZoneCount; ++id) weights.push_back(0.2 + ((id * 37 % 17) / 10.0));
  // For-hire cars spread over the city far more evenly than yellow cabs do.
  const double scale = kind == SyntheticTrips::Kind::kTaxi ? 1 : 0.18;
  for (const BusyZone& zone : kBusyZones) weights[zone.id - 1] = zone.weight * scale;
  std::vector<int> ids;
  for (const double place : Quantiles(weights)) ids.push_back(static_cast<int>(place) + 1);
  return ids;
}

// The second argument of a draw names it: the same row and name give the same number.
void DefineDraws(const SyntheticTrips& trips, duck::Session& session) {
  const auto define = [&](const std::string& macro) {
    session.Execute("CREATE TEMP MACRO " + macro);
  };
  define(fmt::format("bits(id, k) AS hash(xor(id * 32 + k, (hash('{}/{}') >> 1)::BIGINT))",
                     trips.seed, trips.first_day));
  define("chance(id, k) AS (bits(id, k) >> 11)::DOUBLE / 9007199254740992");
  define("pick(id, k, n) AS 1 + floor(chance(id, k) * n)::INTEGER");
  // The sum of two even draws, scaled to a mean of 0 and a deviation of 1.
  define("bell(id, k) AS (chance(id, k) + chance(id, k + 16) - 1) * 2.449");
  // A duplicate is a row that takes all its draws from the one before.
  define("source_row(n, rate) AS CASE WHEN n > 0 AND chance(n, 0) < rate THEN n - 1 ELSE n END");
  define(fmt::format("zone(id, k) AS [{}][pick(id, k, {})]", fmt::join(ZoneSlots(trips.kind), ","),
                     kSlots));
  // As in the real files, rows come in order of time, shuffled within about an hour.
  define(fmt::format("slot_start(slot) AS [{}][slot + 1]", fmt::join(SecondSlots(trips), ",")));
  define(fmt::format("slot_of(id) AS (id * {0} // {1} // {2} * {2} + pick(id, 30, {2}) - 1)",
                     kSlots, std::max<int64_t>(trips.rows, 1), trips.days == 1 ? 128 : 4));
  define(fmt::format(
      "moment(id) AS DATE '{}' + to_seconds(slot_start(slot_of(id)) + floor(chance(id, 31) * "
      "(slot_start(slot_of(id) + 1) - slot_start(slot_of(id)))))",
      FormatDate(trips.first_day)));
}

std::string TripsQuery(const SyntheticTrips& trips) {
  const std::string name = trips.kind == SyntheticTrips::Kind::kTaxi ? "taxi.sql" : "rides.sql";
  const std::vector<EmbeddedFile> files = GeneratorFiles();
  Variables variables({{"rows", std::to_string(trips.rows)}});
  return variables.Expand(std::ranges::find(files, name, &EmbeddedFile::path)->bytes,
                          {.file = name});
}

std::optional<int64_t> ParseDay(const std::string& text) {
  const std::optional<Micros> time = ParseTimestamp(text);
  if (!time || FormatDate(FloorDivide(*time, kDay)) != text) return {};
  return FloorDivide(*time, kDay);
}

// Real names for the busiest zones, and numbered ones for the rest.
std::string SyntheticZones() {
  constexpr std::array<std::string_view, 5> kBoroughs = {"Bronx", "Brooklyn", "Manhattan", "Queens",
                                                         "Staten Island"};
  std::string csv = "LocationID,Borough,Zone,service_zone\n";
  for (int id = 1; id <= kZoneCount; ++id) {
    const auto* busy = std::ranges::find(kBusyZones, id, &BusyZone::id);
    if (busy == kBusyZones.end()) {
      csv += fmt::format("{0},{1},Synthetic zone {0},Boro Zone\n", id, kBoroughs.at(id % 5));
    } else {
      csv += fmt::format("{},{},{},{}\n", id, busy->borough, busy->name,
                         busy->name.ends_with("Airport") ? "Airports" : "Yellow Zone");
    }
  }
  return csv;
}

// A month of real trips may have the same name, and take an hour to download again.
void RequireReplaceable(const fs::path& path, duck::Session& session) {
  if (!fs::exists(path)) return;
  try {
    const Rows label =
        session.Query(fmt::format("FROM parquet_kv_metadata({}) WHERE key = 'synthetic'",
                                  duck::FileListSql({path.string()})));
    if (!label.empty()) return;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
  }
  throw Error(ErrorKind::kUsage, path.string() + " exists, and was not made by cupel generate",
              "move it away, or choose another --out");
}

}  // namespace

void SyntheticTrips::SetMonth(const std::string& month) {
  const std::optional<int64_t> first = ParseDay(month + "-01");
  if (!first) throw Error(ErrorKind::kUsage, '"' + month + "\" is not a month", "write YYYY-MM");
  first_day = *first;
  days = 32 - DateOfDay(first_day + 31).day;
}

void SyntheticTrips::SetDay(const std::string& day) {
  const std::optional<int64_t> first = ParseDay(day);
  if (!first) throw Error(ErrorKind::kUsage, '"' + day + "\" is not a day", "write YYYY-MM-DD");
  first_day = *first;
  days = 1;
}

std::string SyntheticTrips::FileName() const {
  const std::string date = FormatDate(first_day);
  return fmt::format("{}_tripdata_{}.parquet", kind == Kind::kTaxi ? "yellow" : "fhvhv",
                     days == 1 ? date : date.substr(0, 7));
}

void RequireRowCount(int64_t rows) {
  constexpr int64_t kMaxRows = 10'000'000'000;
  if (rows >= 0 && rows <= kMaxRows) return;
  throw Error(ErrorKind::kUsage, "--rows must be from 0 to " + FormatCount(kMaxRows));
}

void WriteTrips(const SyntheticTrips& trips, const std::string& path, Context& context) {
  duck::Instance instance(context);
  duck::Session session(instance);
  RequireReplaceable(path, session);
  DefineDraws(trips, session);
  const fs::path partial = fs::absolute(path).replace_filename("." + NewUuid() + ".partial");
  OpenStorage(context)->Write(partial.string(), "");  // Makes the folder, or says why it cannot.
  try {
    session.Execute(
        fmt::format("COPY ({}) TO {} (FORMAT parquet, USE_TMP_FILE false, COMPRESSION zstd, "
                    "ROW_GROUP_SIZE 1048576, "
                    "DICTIONARY_SIZE_LIMIT 131072, WRITE_BLOOM_FILTER false, "
                    "KV_METADATA {{synthetic: 'made by cupel generate, seed {}'}})",
                    TripsQuery(trips), QuoteText(partial.string()), trips.seed));
    fs::rename(partial, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw;
  }
}

std::string LandTrips(const SyntheticTrips& trips, const std::string& folder, Context& context) {
  const fs::path path = fs::path(folder) / trips.FileName();
  WriteTrips(trips, path.string(), context);
  if (trips.kind == SyntheticTrips::Kind::kTaxi) {
    const fs::path zones = fs::absolute(path).replace_filename("taxi_zone_lookup.csv");
    OpenStorage(context)->WriteNew(zones.string(), SyntheticZones());
  }
  return path.string();
}

}  // namespace cupel::cli
