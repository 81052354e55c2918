#include "server/pages/report.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"

namespace cupel::cli {
namespace {

int Report(Invocation& invocation) {
  const std::string out = invocation.Value("--out").value_or("");
  std::error_code ignored;
  if (out.empty() || out.ends_with('/') || std::filesystem::is_directory(out, ignored)) {
    throw Error(ErrorKind::kUsage, "--out must name a file", "such as --out report.html");
  }
  Lakehouse& lakehouse = invocation.lakehouse();
  const std::string html =
      server::pages::RenderReport(lakehouse, invocation.Value("--role"), invocation.attributes());
  const bool is_url = out.find("://") != std::string::npos;
  lakehouse.storage().Replace(is_url ? out : std::filesystem::absolute(out).string(), html);
  invocation.context().log.Working("");
  if (invocation.json()) {
    PrintJson({{"file", out}, {"bytes", html.size()}});
  } else {
    PrintLine(fmt::format("Wrote {} ({}). It holds sample rows, so share it as you would the data.",
                          out, FormatSize(std::ssize(html))));
  }
  return 0;
}

}  // namespace

Command ReportCommand() {
  using Kind = Option::Kind;
  return {
      .name = "report",
      .summary = "Writes the web pages as one HTML file that opens offline",
      .examples = {"cupel report --out report.html",
                   "cupel report --out gold.html --role analysts"},
      .options = {{"--out", "The file to write", Kind::kValue, "FILE", {}, true},
                  {"--role", "Shows only what this role may read", Kind::kValue, "ROLE"},
                  {"--set", "A value for a $name in grants.sql", Kind::kValues, "NAME=VALUE"}},
      .run = Report,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
