// Takes erased values out of the words that the catalog keeps: runs' errors and notices, why files
// were set aside, alerts, and the audit log.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_set>

#include "catalog/catalog.h"

namespace cupel {

class Redactor {
 public:
  // One of under three characters tells of nobody, and is passed over.
  void Add(std::string_view value);

  // Each value that stands as a word gives way to "[erased]", whatever its case. So do the rows
  // that a check quotes, which may be computed from one.
  std::string Redact(std::string text) const;

 private:
  std::unordered_set<std::string> values_;
  std::set<size_t, std::greater<>> sizes_;
};

struct Redacted {
  int64_t messages = 0;
  std::set<RunId> runs;  // Whose entries in the journal must follow.
};

// Makes the tables that RedactCatalog reads. REQUIRES: no transaction is open.
void PrepareRedaction(Catalog& catalog);
Redacted RedactCatalog(const Redactor& redactor, Catalog& catalog);

// Overwrites the space that changed and deleted records have left. False if a reader is in the way.
bool ClearFreePages(Catalog& catalog, bool postgres);

}  // namespace cupel
