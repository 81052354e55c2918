#include "catalog/alerts.h"

#include "catalog/own_table.h"

namespace cupel {

AlertStore::AlertStore(Catalog& catalog) : catalog_(catalog) {
  CreateIfMissing(catalog.database(), "cupel_alerts",
                  "catalog_name TEXT NOT NULL, condition_name TEXT NOT NULL, kind TEXT NOT NULL, "
                  "table_name TEXT NOT NULL, message TEXT NOT NULL, run_id BIGINT NOT NULL, "
                  "opened_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, "
                  "PRIMARY KEY (catalog_name, condition_name)");
  CreateIfMissing(catalog.database(), "cupel_deliveries",
                  "catalog_name TEXT NOT NULL, id TEXT NOT NULL, target TEXT NOT NULL, "
                  "body TEXT NOT NULL, attempts BIGINT NOT NULL, due_at BIGINT NOT NULL, "
                  "created_at BIGINT NOT NULL, PRIMARY KEY (catalog_name, id)");
}

std::vector<Alert> AlertStore::Open() {
  std::vector<Alert> alerts;
  for (const DbRow& row : catalog_.database().Query(
           "SELECT condition_name, kind, table_name, message, run_id, opened_at, seen_at "
           "FROM cupel_alerts WHERE catalog_name = ? ORDER BY opened_at DESC, condition_name",
           {catalog_.name()})) {
    alerts.push_back({row.Text(0), row.Text(1), row.Text(2), row.Text(3), row.Integer(4),
                      row.Integer(5), row.Integer(6)});
  }
  return alerts;
}

bool AlertStore::Raise(const Alert& alert, const std::vector<Delivery>& deliveries) {
  Database& database = catalog_.database();
  bool opened = false;
  database.Transaction([&] {
    opened = database.Execute(
                 "INSERT INTO cupel_alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                 {catalog_.name(), alert.condition, alert.kind, alert.table, alert.message,
                  alert.run, alert.opened_at, alert.seen_at}) > 0;
    if (!opened) return;
    for (const Delivery& delivery : deliveries) {
      database.Execute("INSERT INTO cupel_deliveries VALUES (?, ?, ?, ?, ?, ?, ?)",
                       {catalog_.name(), delivery.id, delivery.target, delivery.body,
                        delivery.attempts, delivery.due_at, alert.opened_at});
    }
  });
  return opened;
}

void AlertStore::Touch(const std::string& condition, Micros seen_at) {
  catalog_.database().Execute(
      "UPDATE cupel_alerts SET seen_at = ? WHERE catalog_name = ? AND condition_name = ?",
      {seen_at, catalog_.name(), condition});
}

void AlertStore::Resolve(const std::string& condition) {
  catalog_.database().Execute(
      "DELETE FROM cupel_alerts WHERE catalog_name = ? AND condition_name = ?",
      {catalog_.name(), condition});
}

std::vector<Delivery> AlertStore::Undelivered() {
  std::vector<Delivery> deliveries;
  for (const DbRow& row :
       catalog_.database().Query("SELECT id, target, body, attempts, due_at FROM cupel_deliveries "
                                 "WHERE catalog_name = ? ORDER BY created_at, id",
                                 {catalog_.name()})) {
    deliveries.push_back({row.Text(0), row.Text(1), row.Text(2), row.Integer(3), row.Integer(4)});
  }
  return deliveries;
}

void AlertStore::Postpone(const std::string& id, Micros due_at) {
  catalog_.database().Execute(
      "UPDATE cupel_deliveries SET attempts = attempts + 1, due_at = ? "
      "WHERE catalog_name = ? AND id = ?",
      {due_at, catalog_.name(), id});
}

void AlertStore::Forget(const std::string& id) {
  catalog_.database().Execute("DELETE FROM cupel_deliveries WHERE catalog_name = ? AND id = ?",
                              {catalog_.name(), id});
}

}  // namespace cupel
