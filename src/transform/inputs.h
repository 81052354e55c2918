// The tables that a model reads, as values, and the ways to give them to an engine.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "catalog/records.h"
#include "engine/duckdb/session.h"
#include "engine/engine.h"
#include "table/sql_types.h"
#include "table/table.h"

namespace cupel {

struct TableInput {
  TablePtr table;
  std::set<LoadId> superseded;  // The loads whose rows are not in force.
  SqlTypes types;               // The columns that are read as another type than they are stored.
  bool skips_unreadable = false;
  std::set<std::string> set_aside;  // Of a table of snapshots, the files that it lacks for now.
};
using Inputs = std::map<TableName, TableInput>;

// The files that hold its rows in force, and may match `filter`.
Scan RowsInForce(const TableInput& input, const Predicate& filter = {});
// _row, if the table is bronze.
ScanColumns AddedColumns(const Table& table);
// SQL for after FROM, which gives a scan's rows, with those.
std::string RelationOf(Engine& engine, const Table& table, const Scan& scan);
// The same rows as a model is given them: with their own types, and no unreadable line.
std::string RelationOf(Engine& engine, const TableInput& input, const Scan& scan);
// The rows in force of each.
Relations RelationsOf(Engine& engine, const Inputs& inputs);
// The columns that RelationOf gives.
std::vector<Field> ColumnsOf(const Table& table);
std::map<TableName, std::vector<duck::ColumnType>> ColumnsOf(const Inputs& inputs);

// Exact for the tables that only Cupel writes. See LiveRows.
int64_t RowsOf(const Scan& scan);
int64_t BytesOf(const Scan& scan);

}  // namespace cupel
