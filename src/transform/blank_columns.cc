#include "transform/blank_columns.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace cupel {
namespace {

constexpr int kMostTries = 500;
constexpr std::array kTypes = {"BIGINT", "TIMESTAMP", "BOOLEAN", "JSON", "DATE", "VARCHAR"};

struct Blank {
  SqlTypes* types;  // Of its table.
  std::string name;
};

// A file of the pipeline's has counts for each column that it has.
bool IsBlank(const Field& field, const Scan& scan) {
  return std::ranges::all_of(scan.tasks, [&](const ScanTask& task) {
    if (task.constants.contains(field.id)) return false;
    const auto stats = task.file.stats.find(field.id);
    if (stats == task.file.stats.end()) return !task.file.stats.empty();
    return stats->second.nulls == task.file.rows;
  });
}

std::vector<Blank> FindBlanks(Inputs& inputs, const std::string& text) {
  std::vector<Blank> blanks;
  for (auto& [name, input] : inputs) {
    if (!input.table->pipeline_owned()) continue;
    const Scan scan = input.table->PlanScan();
    for (const Field& field : input.table->schema().fields) {
      const bool untyped = field.type.id == TypeId::kString || field.type.id == TypeId::kInt;
      if (untyped && !input.types.contains(field.name) &&
          text.find(Lower(field.name)) != std::string::npos && IsBlank(field, scan)) {
        blanks.push_back({&input.types, field.name});
      }
    }
  }
  return blanks;
}

// Binding stops at its first fault, so only a type that changes the fault is worth building on.
bool Search(const std::vector<Blank>& blanks, const std::string& before, const BindFault& fault,
            int& tries) {
  for (const Blank& blank : blanks) {
    if (blank.types->contains(blank.name)) continue;
    for (const char* type : kTypes) {
      if (++tries > kMostTries) break;
      (*blank.types)[blank.name] = type;
      const std::string now = fault();
      if (now.empty() || (now != before && Search(blanks, now, fault, tries))) return true;
    }
    blank.types->erase(blank.name);
  }
  return false;
}

}  // namespace

bool TypeBlankColumns(Inputs& inputs, const std::string& text,
                      const std::vector<std::pair<std::string, std::string>>& declared,
                      const BindFault& fault) {
  const std::vector<Blank> blanks = FindBlanks(inputs, Lower(text));
  if (blanks.empty()) return false;
  for (const Blank& blank : blanks) {
    for (const auto& [name, type] : declared) {
      if (SameName(name, blank.name)) (*blank.types)[blank.name] = type;
    }
  }
  const std::string first = fault();
  int tries = 0;
  return first.empty() || Search(blanks, first, fault, tries);
}

}  // namespace cupel
