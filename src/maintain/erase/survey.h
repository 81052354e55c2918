// Finds all that an erasure would touch, and changes nothing.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "catalog/redaction.h"
#include "ingest/erase/condition.h"
#include "ingest/erase/logged_events.h"
#include "maintain/erase/history.h"

namespace cupel {

struct Survey {
  int64_t rows = 0;               // In the table as it stands,
  int64_t unreadable = 0;         // and those of them that are unreadable lines.
  int64_t waiting = 0;            // Events in a log, and rows of undone files.
  std::set<std::string> files;    // Of any snapshot, that hold such rows.
  std::set<std::string> sources;  // Of their loads.
  bronze::LogPositions events;
  std::set<TableName> followers;
  std::vector<LostHistory> histories;  // The table's first. Empty if it has no such row.
  std::set<std::string> group_files;   // Relative to the warehouse.
  Redactor redactor;

  bool found() const { return !files.empty() || waiting > 0; }
};

// REQUIRES: a draft is open, so that no file goes meanwhile.
Survey SurveyErasure(const Table& table, const bronze::ErasureCondition& condition,
                     Lakehouse& lakehouse);

// A table of files with the loads that a rollback undid, read again from their originals. Its files
// go with `scratch`. Null if there are none.
TablePtr ReadUndoneLoads(const Table& table, Lakehouse& lakehouse, Draft& scratch, Scan& scan);

// The files of the stored groups that these steps record for a table, relative to the warehouse.
std::set<std::string> GroupFilesOf(const TableName& table, const std::vector<RunStep>& steps,
                                   Lakehouse& lakehouse);

bronze::LoadsById LoadsOf(const TableName& table, Catalog& catalog);

}  // namespace cupel
