#include "catalog/audit.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "catalog/own_table.h"

namespace cupel {
namespace {

constexpr std::chrono::milliseconds kPause{100};
constexpr size_t kMostWaiting = 200'000;
constexpr int64_t kMostAlike = 10;  // In a minute.
constexpr size_t kLongestText = 4000;

// A request chooses some of an entry's text. PostgreSQL takes neither NUL nor bad UTF-8, and one
// such entry would hold up all those behind it.
std::string Storable(const std::string& text) {
  const auto plain = [](unsigned char c) { return c != 0 && c < 0x80; };
  if (text.size() <= kLongestText && std::ranges::all_of(text, plain)) return text;
  std::string cut = text.substr(0, kLongestText);
  std::ranges::replace(cut, '\0', ' ');
  return ParseJson(DumpJson(cut), "an audit entry").get<std::string>();
}

std::string KeyOf(const AuditEntry& entry) {
  return Join({entry.principal, entry.role, entry.action, entry.object, entry.outcome, entry.route,
               entry.address, entry.detail},
              "\n");
}

void AddPipelineWrites(Catalog& catalog, std::vector<AuditEntry>& entries) {
  for (auto runs = catalog.Runs(1000); !runs.empty(); runs = catalog.Runs(1000, runs.back().id)) {
    for (const RunRecord& run : runs) {
      if (run.status == RunStatus::kFailed) continue;
      for (const RunStep& step : run.steps) {
        entries.push_back({.occurred_at = run.ended_at,
                           .principal = kPipelinePrincipal,
                           .role = kPipelinePrincipal,
                           .action = "write",
                           .object = step.table.ToString(),
                           .outcome = "allowed",
                           .route = WordFor(run.kind) + " " + std::to_string(run.id),
                           .detail = WordFor(step.action)});
      }
    }
  }
}

}  // namespace

void CreateAuditTable(Database& database) {
  CreateIfMissing(
      database, "cupel_audit",
      "catalog_name TEXT NOT NULL, occurred_at BIGINT NOT NULL, principal TEXT NOT NULL, "
      "role_name TEXT NOT NULL, action TEXT NOT NULL, object TEXT NOT NULL, "
      "outcome TEXT NOT NULL, route TEXT NOT NULL, address TEXT NOT NULL, "
      "detail TEXT NOT NULL, requests BIGINT NOT NULL",
      "catalog_name, occurred_at");
}

std::vector<AuditEntry> ReadAudit(Catalog& catalog) {
  CreateAuditTable(catalog.database());
  std::vector<AuditEntry> entries;
  for (const DbRow& row : catalog.database().Query(
           "SELECT occurred_at, principal, role_name, action, object, outcome, route, address, "
           "detail, requests FROM cupel_audit WHERE catalog_name = ?",
           {catalog.name()})) {
    entries.push_back({row.Integer(0), row.Text(1), row.Text(2), row.Text(3), row.Text(4),
                       row.Text(5), row.Text(6), row.Text(7), row.Text(8), row.Integer(9)});
  }
  AddPipelineWrites(catalog, entries);
  std::ranges::stable_sort(entries, {}, &AuditEntry::occurred_at);
  return entries;
}

AuditLog::AuditLog(std::unique_ptr<Database> database, std::string catalog, Log& log)
    : database_(std::move(database)), catalog_(std::move(catalog)), log_(log) {
  CreateAuditTable(*database_);
  writer_ = std::thread([this] { WriteUntilStopped(); });
}

AuditLog::~AuditLog() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  writer_.join();
}

void AuditLog::Add(AuditEntry entry) {
  for (std::string* text : {&entry.object, &entry.route, &entry.detail}) *text = Storable(*text);
  const std::scoped_lock lock(mutex_);
  if (waiting_.size() >= kMostWaiting) {
    throw Error(ErrorKind::kIo, "the audit log cannot be written", "see the server's messages");
  }
  waiting_.push_back(std::move(entry));
  if (waiting_.size() == 1) changed_.notify_all();
}

void AuditLog::WriteUntilStopped() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const bool last_try = stopping_;
    const std::vector<AuditEntry> entries = std::exchange(waiting_, {});
    lock.unlock();
    const bool written = Write(entries);
    lock.lock();
    if (!written && last_try) return;
    if (!written) waiting_.insert(waiting_.begin(), entries.begin(), entries.end());
    changed_.wait_for(lock, written ? kPause : 20 * kPause, [this] { return stopping_; });
  }
}

bool AuditLog::Write(const std::vector<AuditEntry>& entries) {
  if (SteadyNow() - minute_began_ > kMinute) {
    minute_began_ = SteadyNow();
    alike_.clear();
  }
  try {
    database_->Transaction([&] {
      for (const AuditEntry& entry : entries) WriteOne(entry);
    });
    return true;
  } catch (const std::exception& error) {
    alike_.clear();  // It may name rows that were rolled back.
    log_.Warn(std::string("the audit log cannot be written: ") + error.what());
    return false;
  }
}

void AuditLog::WriteOne(const AuditEntry& entry) {
  Alike& alike = alike_[std::hash<std::string>()(KeyOf(entry))];
  std::vector<DbValue> row = {catalog_,      alike.last_at, entry.principal, entry.role,
                              entry.action,  entry.object,  entry.outcome,   entry.route,
                              entry.address, entry.detail};
  if ((alike.rows >= kMostAlike || alike.last_at == entry.occurred_at) &&
      database_->Execute(
          "UPDATE cupel_audit SET requests = requests + 1 WHERE catalog_name = ? "
          "AND occurred_at = ? AND principal = ? AND role_name = ? AND action = ? "
          "AND object = ? AND outcome = ? AND route = ? AND address = ? AND detail = ?",
          row) > 0) {
    return;
  }
  row[1] = entry.occurred_at;
  database_->Execute("INSERT INTO cupel_audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)", row);
  alike = {.rows = alike.rows + 1, .last_at = entry.occurred_at};
}

}  // namespace cupel
