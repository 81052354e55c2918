// A warehouse and its catalog belong to each other and to one place, since Iceberg names files by
// absolute location. <warehouse>/_cupel/home.json records all three. A project that has been moved,
// copied or renamed, or has lost its catalog, is stopped by it before it reads or writes any table.
#pragma once

#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "storage/storage.h"

namespace cupel {

// Where a project says that its parts are.
struct Home {
  std::string warehouse;
  std::string catalog;
};

// Records the home of a new warehouse. Returns the warehouse's location as its tables spell it,
// which may differ from `home` by a symbolic link. Throws kConflict, with the remedy, when the
// parts do not belong together.
std::string EnterHome(const Home& home, Catalog& catalog, Storage& storage);

// Whether the parts may be joined anew: it throws kConflict when that would take the catalog or the
// warehouse from a project that still has it. Returns what EnterHome will.
std::string CheckVacant(const Home& home, Catalog& catalog, Storage& storage);
// Whether the catalog is the one that the warehouse was written with.
bool IsOwnCatalog(const Home& home, Catalog& catalog, Storage& storage);
// Joins them. REQUIRES: the catalog names the warehouse's tables, and those name their files, here.
void RecordHome(const Home& home, Catalog& catalog, Storage& storage);
// Makes programs that know only kPlainFormatVersion refuse the warehouse.
void RaiseFormatVersion(const Home& home, Catalog& catalog, Storage& storage);

}  // namespace cupel
