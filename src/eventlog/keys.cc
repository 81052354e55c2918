#include "eventlog/keys.h"

#include "base/error.h"
#include "catalog/own_table.h"
#include "storage/location.h"

namespace cupel::stream {

KeyStore::KeyStore(const std::string& folder, Context& context)
    : database_(OpenDatabase(JoinLocation(folder, "keys.db"), context)),
      lock_(database_->TryLock("writer", Database::LockMode::kExclusive)) {
  if (!lock_) {
    throw Error(ErrorKind::kConflict, "another process is writing the stream log " + folder,
                "a project with streams has one `cupel serve` at a time");
  }
  CreateIfMissing(*database_, "batch_keys",
                  "first_position INTEGER PRIMARY KEY, last_position BIGINT NOT NULL, "
                  "name TEXT NOT NULL UNIQUE, digest BIGINT NOT NULL, saved_at BIGINT NOT NULL");
  CreateIfMissing(*database_, "saved", "id INTEGER PRIMARY KEY, through BIGINT NOT NULL");
}

std::optional<KeyUse> KeyStore::Find(const std::string& key) {
  const std::vector<DbRow> rows = database_->Query(
      "SELECT digest, first_position, last_position FROM batch_keys WHERE name = ?", {key});
  if (rows.empty()) return std::nullopt;
  return KeyUse{rows[0].Integer(0), rows[0].Integer(1), rows[0].Integer(2)};
}

Position KeyStore::SavedThrough() {
  return database_->Query("SELECT max(through) FROM saved", {}).front().Integer(0);
}

void KeyStore::Save(const std::map<std::string, KeyUse>& keys, Position through, Micros now) {
  database_->Transaction([&] {
    for (const auto& [key, use] : keys) {
      database_->Execute("REPLACE INTO batch_keys VALUES (?, ?, ?, ?, ?)",
                         {use.first, use.last, key, use.digest, now});
    }
    database_->Execute("REPLACE INTO saved VALUES (1, ?)", {through});
    database_->Execute(
        "DELETE FROM batch_keys WHERE first_position < (SELECT first_position FROM batch_keys "
        "WHERE saved_at >= ? ORDER BY first_position LIMIT 1)",
        {now - kKeyLife});
  });
}

}  // namespace cupel::stream
