#include "ingest/kafka/message_columns.h"

#include <fmt/format.h>

#include "base/text.h"

namespace cupel::kafka {
namespace {

using Kind = Member::Kind;

constexpr size_t kMostColumns = 1000;

constexpr unsigned Bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }

TypeId TypeOfKinds(unsigned kinds) {
  const auto only = [&](unsigned allowed) { return (kinds & ~allowed) == 0; };
  if (only(Bit(Kind::kBoolean))) return TypeId::kBoolean;
  if (only(Bit(Kind::kInteger) | Bit(Kind::kLargeInteger))) return TypeId::kLong;
  return only(Bit(Kind::kInteger) | Bit(Kind::kFraction)) ? TypeId::kDouble : TypeId::kString;
}

}  // namespace

MessageColumns::MessageColumns(std::vector<std::string> reserved, TablePtr table)
    : reserved_(std::move(reserved)),
      table_(std::move(table)),
      width_(table_ ? table_->schema().fields.size() : 0) {}

std::optional<size_t> MessageColumns::Find(const std::string& member) {
  if (const auto known = places_.find(member); known != places_.end()) return known->second;
  std::string name = ReplaceAll(member, {"\0", 1}, "_");
  if (name.empty() || HasName(reserved_, name)) name += "_2";
  const auto same = std::ranges::find_if(
      columns_, [&](const Column& column) { return SameName(column.name, name); });
  const size_t place = same - columns_.begin();
  if (same == columns_.end()) {
    if (!table_ || table_->schema().Find(name) == nullptr) {
      if (width_ >= kMostColumns) return std::nullopt;
      ++width_;
    }
    columns_.push_back({name});
  }
  return places_[member] = place;
}

std::vector<size_t> MessageColumns::Place(JsonRow& row) {
  std::vector<size_t> places;
  places.reserve(row.members.size());
  ++rows_;
  for (const Member& member : row.members) {
    const std::optional<size_t> place = Find(member.name);
    if (!place || std::exchange(columns_[*place].last_row, rows_) == rows_) {
      row.problem = place ? fmt::format("the message has \"{}\" twice", columns_[*place].name)
                          : fmt::format("the table would have over {} columns", kMostColumns);
      return {};
    }
    columns_[*place].kinds |= Bit(member.kind);
    places.push_back(*place);
  }
  return places;
}

std::vector<bronze::EventColumn> MessageColumns::Needed(const BronzeTable& table) const {
  std::vector<bronze::EventColumn> needed;
  for (const Column& column : columns_) {
    const Field* stored = table_ ? table_->schema().Find(column.name) : nullptr;
    const bool fractions = stored != nullptr && stored->type.id == TypeId::kDouble;
    const bool as_text = std::ranges::any_of(
        table.read.types, [&](const auto& entry) { return SameName(entry.first, column.name); });
    const TypeId type = as_text
                            ? TypeId::kString
                            : TypeOfKinds(column.kinds | (fractions ? Bit(Kind::kFraction) : 0));
    needed.push_back({column.name, {type}, !as_text && (column.kinds & Bit(Kind::kNested)) != 0});
  }
  return needed;
}

}  // namespace cupel::kafka
