// How a table's schema, partitioning, order and properties change. These functions touch no file.
// They throw kUsage, with the reason, for what a table cannot be, and may leave `metadata` half
// changed: give them a copy.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "table/alteration.h"
#include "table/iceberg/metadata.h"

namespace cupel::iceberg {

// It has no schema yet.
TableMetadata NewMetadata(std::string location);

// As Draft::Define. `replace` starts a new line of schemas. False when nothing had to change.
bool Define(const TableDefinition& definition, bool replace, TableMetadata& metadata);
// Makes current the schema, partitioning and order that a snapshot was written under.
void RestoreLayout(const Snapshot& snapshot, TableMetadata& metadata);
// `live_specs` are those that the current snapshot's files have.
void Alter(const Alteration& alteration, const std::set<int>& live_specs, TableMetadata& metadata);

// The steps that those are made of. Each keeps the current part when the new one equals it.
// Fields with the id 0 get new ones.
void UseSchema(Schema schema, TableMetadata& metadata);
void UsePartitioning(const std::vector<PartitionTerm>& terms, TableMetadata& metadata);
void UseSorting(const std::vector<std::string>& columns, TableMetadata& metadata);
// Fits earlier specs and the name mapping to the current schema.
void Reconcile(TableMetadata& metadata);

// The fields whose values earlier files may hold as another type, since the table was replaced.
std::set<int> RetypedFields(const TableMetadata& metadata);

void CheckFields(const std::vector<Field>& fields);
void CheckProperties(const Properties& properties);
// Refuses the properties that are Cupel's own.
void CheckSettable(const std::string& key);

}  // namespace cupel::iceberg
