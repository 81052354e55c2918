// A table of a source database, as its catalog describes it.
#pragma once

#include <string>
#include <vector>

#include "ingest/postgres/link.h"
#include "ingest/rows/event_table.h"
#include "ingest/source.h"
#include "pgwire/types.h"

namespace cupel::postgres {

struct SourceColumn {
  std::string name;
  int number = 0;
  pgwire::Oid type = 0;        // Under any domains.
  std::string type_name;       // As it is declared.
  bronze::EventColumn column;  // In bronze.
  bool selected = true;
  bool identifies = false;  // It is of the replica identity's index, or else of the primary key.
  bool has_default = false;
  char generated = 0;  // s: stored. v: virtual.
  std::string comment;
};

struct SourceTable {
  pgwire::Oid oid = 0;
  std::string sql_name;         // In quotes, with its schema.
  std::string label;            // As _source_file shows it.
  char kind = 'r';              // As pg_class.relkind.
  bool whole_identity = false;  // REPLICA IDENTITY FULL.
  int64_t pages = 0;
  std::string comment;
  std::vector<SourceColumn> columns;

  const SourceColumn* Find(std::string_view name) const;
  std::vector<bronze::EventColumn> Selected() const;
};

// Throws, with the remedy, for a table or a column that is not there, or may not be read.
SourceTable DescribeSource(Link& link, const BronzeTable& table);

}  // namespace cupel::postgres
