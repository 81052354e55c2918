#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "base/embedded_file.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/ledger.h"
#include "cli/command.h"
#include "cli/demo/generator.h"
#include "cli/print.h"
#include "cli/run_output.h"
#include "run/run.h"

namespace cupel {
std::vector<EmbeddedFile> DemoFiles();
}  // namespace cupel

namespace cupel::cli {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kDefaultRows = 200'000;
constexpr std::array<const char*, 3> kMonths = {"2025-04", "2025-05", "2025-06"};
// It also marks a folder as the demo's.
constexpr const char* kLabelFile = "landing/SYNTHETIC.txt";
constexpr std::string_view kLabel = "`cupel demo` made these files. No trip in them took place.\n";

// Files that are there already stay as they are, so a second demo keeps the user's edits.
void WriteProject(const fs::path& folder, Context& context) {
  std::error_code ignored;
  const bool vacant = !fs::exists(folder, ignored) ||
                      (fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored));
  if (!vacant && !fs::exists(folder / kLabelFile, ignored)) {
    throw Error(ErrorKind::kUsage, folder.string() + " exists, and is not an earlier demo",
                "name a new folder: cupel demo DIR");
  }
  const std::shared_ptr<Storage> storage = OpenStorage(context);
  storage->WriteNew(fs::absolute(folder / kLabelFile).string(), kLabel);
  for (const EmbeddedFile& file : DemoFiles()) {
    storage->WriteNew(fs::absolute(folder / file.path).string(), file.bytes);
  }
}

// A run for each month, as the months would arrive. Stops at a run that is not clean.
RunReport RunMonths(Lakehouse& lakehouse, int64_t rows) {
  Log& log = lakehouse.context().log;
  const fs::path landing = fs::path(lakehouse.project().root) / "landing";
  RunReport report;
  for (const char* month : kMonths) {
    SyntheticTrips trips{.rows = rows};
    trips.SetMonth(month);
    if (!fs::exists(landing / trips.FileName())) {
      log.Info(fmt::format("Landing {}: {}", trips.FileName(), Counted(rows, "synthetic trip")));
      LandTrips(trips, landing.string(), lakehouse.context());
    }
    report = Run(lakehouse, {});
    if (report.failure || !report.set_aside.empty()) break;
  }
  return report;
}

// The program as the user can call it: by its name only if the PATH leads to it.
std::string ProgramName() {
  std::error_code error;
  const fs::path self = fs::read_symlink("/proc/self/exe", error);
  if (error) return "cupel";
  const char* path = std::getenv("PATH");
  for (const std::string& folder : Split(path != nullptr ? path : "", ':')) {
    if (fs::equivalent(fs::path(folder) / "cupel", self, error)) return "cupel";
  }
  const std::string relative = fs::proximate(self, error).string();
  return ShellWord(relative.starts_with("..") ? self.string() : "./" + relative);
}

void PrintNextSteps(const fs::path& folder) {
  Print(fmt::format(R"(
The project is in {0}, and its rules in silver/trips.yml. The trips are synthetic.

Ask a question:
  {1} sql < {2}
Find out why a row was set aside:
  {1} trace silver.trips_quarantine --where 'trip_distance > 200'
See where every row went, in a browser (this prints a link):
  {1} serve
)",
                    folder.string(), ProgramName() + " -C " + ShellWord(folder.string()),
                    ShellWord((folder / "queries/busiest_zones.sql").string())));
}

int Demo(Invocation& invocation) {
  const int64_t rows = invocation.Integer("--rows").value_or(kDefaultRows);
  RequireRowCount(rows);
  const fs::path folder =
      (fs::path(invocation.folder()) / invocation.Value("DIR").value_or("demo")).lexically_normal();
  WriteProject(folder, invocation.context());

  Lakehouse lakehouse(LoadProject(folder.string(), invocation.vars()), invocation.context());
  lakehouse.warehouse().CatchUp();
  const RunReport report = RunMonths(lakehouse, rows);
  if (report.failure || !report.set_aside.empty()) {
    return PrintRun(lakehouse, report, invocation.json());
  }
  const LedgerReport ledger = StandingLedger(lakehouse.catalog());
  if (invocation.json()) {
    PrintJson(ToJson(ledger));
    return 0;
  }
  PrintLine();
  PrintLedger(ledger);
  PrintNextSteps(folder);
  return 0;
}

}  // namespace

Command DemoCommand() {
  using Kind = Option::Kind;
  return {
      .name = "demo",
      .summary = "Writes the taxi project with three months of synthetic trips, and runs it",
      .examples = {"cupel demo", "cupel demo big --rows 4300000"},
      .options = {{"DIR", "A new folder; demo by default", Kind::kValue},
                  {"--rows", "Trips in each month; 200,000 by default", Kind::kValue, "N"}},
      .run = Demo,
  };
}

}  // namespace cupel::cli
