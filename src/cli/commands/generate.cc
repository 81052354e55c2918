#include <fmt/format.h>

#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/demo/generator.h"
#include "cli/print.h"

namespace cupel::cli {
namespace {

namespace fs = std::filesystem;
using Kind = Option::Kind;

constexpr int64_t kDefaultRows = 1'000'000;

SyntheticTrips ReadTrips(const Invocation& invocation) {
  SyntheticTrips trips;
  const bool taxi = invocation.Value("KIND") == "taxi";
  trips.kind = taxi ? SyntheticTrips::Kind::kTaxi : SyntheticTrips::Kind::kRides;
  trips.seed = invocation.Integer("--seed").value_or(trips.seed);
  trips.rows = invocation.Integer("--rows").value_or(kDefaultRows);
  RequireRowCount(trips.rows);
  if (const std::optional<std::string> day = invocation.Value("--day")) {
    if (invocation.Flag("--month"))
      throw Error(ErrorKind::kUsage, "give --month or --day, not both");
    trips.SetDay(*day);
  } else {
    trips.SetMonth(invocation.Value("--month").value_or(taxi ? "2025-06" : "2026-01"));
  }
  return trips;
}

int Generate(Invocation& invocation) {
  const SyntheticTrips trips = ReadTrips(invocation);
  const std::string out = invocation.Value("--out").value_or("landing");
  if (out.find("://") != std::string::npos) {
    throw Error(ErrorKind::kUsage, "--out must be a local path", "write it here, then upload it");
  }
  fs::path path = (fs::path(invocation.folder()) / out).lexically_normal();
  if (path.extension() == ".parquet") {
    WriteTrips(trips, path.string(), invocation.context());
  } else {
    path = LandTrips(trips, path.string(), invocation.context());
  }
  const auto bytes = static_cast<int64_t>(fs::file_size(path));
  if (invocation.json()) {
    PrintJson(
        {{"file", path.string()}, {"rows", trips.rows}, {"bytes", bytes}, {"synthetic", true}});
  } else {
    PrintLine(fmt::format("Wrote {}: {}, {}", path.string(), Counted(trips.rows, "synthetic row"),
                          FormatSize(bytes)));
  }
  return 0;
}

}  // namespace

Command GenerateCommand() {
  return {
      .name = "generate",
      .summary = "Writes a file of synthetic trips for the taxi or the rides example",
      .examples = {"cupel generate taxi --month 2025-07 --rows 500000",
                   "cupel generate rides --day 2026-02-01 --out today.parquet"},
      .options =
          {
              {"KIND", "Which example's columns", Kind::kValue, "", {"taxi", "rides"}, true},
              {"--rows", "How many; 1,000,000 by default", Kind::kValue, "N"},
              {"--month", "The month that the trips fall in", Kind::kValue, "YYYY-MM"},
              {"--day", "One day, in place of a month", Kind::kValue, "YYYY-MM-DD"},
              {"--seed", "The same seed gives the same rows; 1 by default", Kind::kValue, "N"},
              {"--out",
               "A folder or a .parquet file, from the project's folder; landing by default",
               Kind::kValue, "PATH"},
          },
      .run = Generate,
  };
}

}  // namespace cupel::cli
