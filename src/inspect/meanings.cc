#include "inspect/meanings.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "run/draft_tables.h"
#include "run/engines.h"
#include "transform/references.h"

namespace cupel {
namespace {

class Reader {
 public:
  explicit Reader(Lakehouse& lakehouse) : tables_(lakehouse), engines_(lakehouse) {}

  const Meanings& Of(const TableName& name) {
    // It is entered first, so that a circle of models ends.
    const auto [entry, added] = known_.try_emplace(name);
    const DerivedTable* table = tables_.project().FindDerived(name);
    const TablePtr stored = added && table != nullptr ? tables_.Find(name) : nullptr;
    if (!stored) return entry->second;
    const std::optional<Meanings> found = table->from ? Of(*table->from) : OfQuery(*table);
    for (const std::string& column : stored->schema().Names()) {
      if (!found) entry->second[Lower(column)] = bound::Meaning::kFigure;
      if (found && found->contains(Lower(column)))
        entry->second[Lower(column)] = found->at(Lower(column));
    }
    return entry->second;
  }

 private:
  std::optional<Meanings> OfQuery(const DerivedTable& table) {
    try {
      const std::vector<TableName> named = ReferencesOf(table, engines_.planner().session()).tables;
      if (!std::ranges::all_of(named,
                               [&](const auto& name) { return tables_.Find(name) != nullptr; })) {
        return std::nullopt;
      }
      const ModelQuery query =
          BindModel(table, tables_.InputsFor(named), {.method = Method::kProof}, engines_.planner())
              .query;
      if (!query.plan.known()) return std::nullopt;
      const std::vector<bound::Meaning> found =
          MeaningsOf(query.plan, [&](const bound::TableColumn& read) {
            const Meanings& upstream = Of(read.table);
            const auto meaning = upstream.find(Lower(read.column));
            return meaning == upstream.end() ? bound::Meaning::kStored : meaning->second;
          });
      Meanings meanings;
      for (size_t i = 0; i < found.size(); ++i)
        meanings[Lower(query.schema.fields.at(i).name)] = found[i];
      return meanings;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      return std::nullopt;  // The next run reports it.
    }
  }

  DraftTables tables_;
  Engines engines_;
  std::map<TableName, Meanings> known_;
};

}  // namespace

Meanings ReadMeanings(Lakehouse& lakehouse, const TableName& table) {
  return Reader(lakehouse).Of(table);
}

}  // namespace cupel
