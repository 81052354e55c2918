#include "maintain/erase/erase.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pwd.h>
#include <unistd.h>

#include <iostream>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"
#include "run/selection.h"

namespace cupel::cli {
namespace {

using Kind = Option::Kind;

std::string UserName() {
  const passwd* user = getpwuid(getuid());  // NOLINT(concurrency-mt-unsafe)
  return user != nullptr ? user->pw_name : std::to_string(getuid());
}

std::set<std::string> ColumnsOf(const Erasure& erasure) {
  std::set<std::string> columns;
  for (const auto& values : erasure.remembered) {
    for (const HashedValue& value : values) columns.insert(value.expression);
  }
  return columns;
}

Json ToJson(const Erasure& erasure) {
  const auto instant = [](Micros time) { return time == 0 ? Json() : Json(FormatIso(time)); };
  return {{"id", erasure.id == 0 ? Json() : Json(erasure.id)},
          {"table", erasure.table},
          {"rows", erasure.rows},
          {"erased_at", instant(erasure.erased_at)},
          {"by", erasure.by},
          {"run", erasure.run == 0 ? Json() : Json(erasure.run)},
          {"remembered", !erasure.remembered.empty()},
          {"remembered_by", ColumnsOf(erasure)},
          {"lifted_at", instant(erasure.lifted_at)}};
}

Json ToJson(const Receipt& receipt) {
  const bool done = receipt.erasure.id != 0;
  Json json = ToJson(receipt.erasure);
  json.update({{"status", receipt.faults.empty() ? "ok" : "failed"},
               {"dry_run", !done},
               {"unreadable", receipt.survey.unreadable},
               {"waiting", receipt.survey.waiting},
               {"sources", receipt.survey.sources},
               {"tables", Json::array()},
               {"environments", receipt.environments},
               {"messages", receipt.messages},
               {"beyond_reach", receipt.beyond_reach},
               {"faults", receipt.faults}});
  for (const LostHistory& history : receipt.survey.histories) {
    json["tables"].push_back({{"table", history.table.ToString()},
                              {"snapshots_removed", history.snapshots},
                              {"snapshots_kept", history.kept.size()},
                              {"tags_removed", history.tags}});
  }
  return json;
}

std::string Listed(const std::vector<SnapshotId>& snapshots) {
  if (snapshots.size() <= 2) return fmt::format("{}", fmt::join(snapshots, ", "));
  return fmt::format("{}, from {} on", snapshots.size(), snapshots.front());
}

std::string Describe(const Receipt& receipt) {
  const Survey& survey = receipt.survey;
  const bool done = receipt.erasure.id != 0;
  std::string text = fmt::format("{} {} of {}", done ? "Erased" : "This would erase",
                                 Counted(survey.rows, "row"), receipt.erasure.table);
  if (survey.unreadable > 0)
    text += fmt::format(" ({} unreadable)", FormatCount(survey.unreadable));
  if (survey.waiting > 0)
    text += fmt::format(", and {} not yet in it", FormatCount(survey.waiting));
  text += ".\n";
  std::vector<std::vector<std::string>> rows;
  for (const LostHistory& history : survey.histories) {
    rows.push_back({history.table.ToString(), FormatCount(std::ssize(history.kept)),
                    Listed(history.snapshots), Join(history.tags, ", ")});
  }
  if (!rows.empty())
    text += "\n" + FormatTable(
                       {"table", "snapshots that stay", "snapshots that go", "tags that go"}, rows);
  if (!receipt.environments.empty()) {
    text += fmt::format(
        "\nThese environments lose their own tables, and start again from production: {}.\n",
        Join(receipt.environments, ", "));
  }
  text +=
      receipt.remembered
          ? "\nIt is remembered by a keyed hash, so such rows are left out when they come again.\n"
          : "\nIt is not remembered: such rows can come again. Only equalities on bronze are.\n";
  text += "\nBeyond its reach:\n";
  for (const std::string& place : receipt.beyond_reach) text += "  " + place + "\n";
  return text;
}

int List(Invocation& invocation) {
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const Erasure& each : ReadErasures(invocation.lakehouse().catalog()).list) {
    listed.push_back(ToJson(each));
    const std::string otherwise =
        each.lifted_at == 0 ? "no" : "lifted " + ToTheSecond(each.lifted_at);
    rows.push_back({std::to_string(each.id), each.table, FormatCount(each.rows),
                    ToTheSecond(each.erased_at), each.by,
                    each.remembered.empty()
                        ? otherwise
                        : fmt::format("by {}", fmt::join(ColumnsOf(each), ", "))});
  }
  if (invocation.json()) {
    PrintJson({{"erasures", listed}});
  } else {
    Print(rows.empty()
              ? "Nothing has been erased.\n"
              : FormatTable({"erasure", "table", "rows", "when", "by", "remembered"}, rows));
  }
  return 0;
}

int Lift(Invocation& invocation, int64_t id) {
  const Erasure lifted = LiftErasure(invocation.lakehouse(), id);
  if (invocation.json()) {
    PrintJson(ToJson(lifted));
  } else {
    PrintLine(
        fmt::format("Erasure {} is lifted. Its rows stay erased, and new ones are let in.", id));
  }
  return 0;
}

bool Confirmed(const Receipt& preview) {
  std::cerr << Describe(preview) << "\nThis cannot be undone. Erase? [y/N] " << std::flush;
  std::string answer;
  std::getline(std::cin, answer);
  if (isatty(STDIN_FILENO) == 0) std::cerr << '\n';
  return HasName({"y", "yes"}, Trim(answer));
}

int RunErase(Invocation& invocation) {
  if (invocation.Flag("--list")) return List(invocation);
  if (const std::optional<int64_t> id = invocation.Integer("--lift")) return Lift(invocation, *id);
  const std::string table = invocation.Value("TABLE").value_or("");
  const std::string where = invocation.Value("--where").value_or("");
  if (table.empty() || Trim(where).empty()) {
    throw Error(ErrorKind::kUsage, "it needs a table and --where",
                "as in: cupel erase bronze.people --where \"id = 777\"");
  }
  Lakehouse& lakehouse = invocation.lakehouse();
  const EraseRequest request{ChooseTable(table, lakehouse.warehouse().TableNames(), "table"), where,
                             UserName()};
  const bool dry_run = invocation.Flag("--dry-run");
  if (!dry_run && !invocation.Flag("--yes") && !Confirmed(PreviewErasure(lakehouse, request))) {
    throw Error(ErrorKind::kUsage, "nothing was erased", "answer y, or give --yes");
  }
  const Receipt receipt = dry_run ? PreviewErasure(lakehouse, request) : Erase(lakehouse, request);
  invocation.context().log.Working("");
  if (invocation.json()) {
    PrintJson(ToJson(receipt));
  } else if (dry_run) {
    PrintLine(Describe(receipt) + "\nThis was a dry run: nothing has changed.");
  } else {
    PrintLine(fmt::format("Receipt for erasure {}, by {} at {} UTC, as run {}.\n\n{}",
                          receipt.erasure.id, receipt.erasure.by,
                          ToTheSecond(receipt.erasure.erased_at), receipt.erasure.run,
                          Describe(receipt)));
    if (receipt.faults.empty())
      PrintLine(
          "Checked: no snapshot, undone file or log has such a row, and the old files are gone.");
  }
  for (const std::string& fault : receipt.faults) {
    invocation.context().log.Report(
        Error(ErrorKind::kData, "the check found " + fault, "give the command again"));
  }
  return receipt.faults.empty() ? 0 : 1;
}

}  // namespace

Command EraseCommand() {
  return {.name = "erase",
          .summary = "Removes a person's rows for good, from every table, snapshot and log",
          .examples = {"cupel erase bronze.people --where \"id = 777\"", "cupel erase --list",
                       "cupel erase --lift 1"},
          .options = {{"TABLE", "A bronze table, or a plain one", Kind::kValue},
                      {"--where", "The rows to erase", Kind::kValue, "CONDITION"},
                      {"--yes", "Go on without asking"},
                      {"--dry-run", "Show what it would touch, and change nothing"},
                      {"--list", "Show what was erased, when and by whom"},
                      {"--lift", "Stop keeping out the rows of this erasure", Kind::kValue, "N"}},
          .run = RunErase,
          .environments = Command::Environments::kRefused};
}

}  // namespace cupel::cli
