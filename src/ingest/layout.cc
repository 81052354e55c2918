#include "ingest/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "formats/column_names.h"
#include "ingest/ingest.h"
#include "table/json_columns.h"

namespace cupel::bronze {
namespace {

Field MakeField(const std::string& name, Type type) {
  Field field;
  field.name = name;
  field.type = std::move(type);
  return field;
}

Field MakeField(const std::string& name, TypeId id) {
  Type type;
  type.id = id;
  return MakeField(name, type);
}

std::string OrTextHint(const std::string& column) {
  return fmt::format("or keep it as text with `types: {{{}: text}}`", DumpJson(column));
}

}  // namespace

Layout Layout::FromJson(const Json& json) {
  Layout layout;
  for (const Json& column : json.at("columns")) {
    layout.columns_.push_back({column.at("name"), ShapeFromJson(column)});
  }
  layout.date_orders_ = json.at("date_orders").get<std::map<std::string, std::string>>();
  layout.decimal_marks_ = json.at("decimal_marks").get<std::map<std::string, std::string>>();
  layout.problems_ = json.at("problems");
  return layout;
}

Json Layout::ToJson() const {
  Json columns = Json::array();
  for (const Column& column : columns_) {
    columns.push_back({{"name", column.name}});
    columns.back().update(bronze::ToJson(column.shape));
  }
  return {{"columns", std::move(columns)},
          {"date_orders", date_orders_},
          {"decimal_marks", decimal_marks_},
          {"problems", problems_}};
}

void Layout::Learn(const FileProfile& profile) {
  for (const FileColumn& column : profile.columns) {
    const auto& readings = column.date_order.readings;
    if (readings.size() == 1) {
      date_orders_.try_emplace(Folded(column.name), readings.front());
    }
  }
  if (profile.decimal == 0) return;
  std::string& marks = decimal_marks_[profile.delimiter];
  if (marks.find(profile.decimal) == std::string::npos) marks += profile.decimal;
}

std::string Layout::DateOrder(const FileColumn& column) const {
  const Spelling& spelling = column.date_order;
  if (spelling.readings.empty()) return {};
  if (spelling.set) return spelling.readings.front();

  if (const auto decided = date_orders_.find(Folded(column.name)); decided != date_orders_.end()) {
    if (HasName(spelling.readings, decided->second)) return decided->second;
    throw Error(
        ErrorKind::kData,
        fmt::format("the dates in column \"{}\" are in {} order ({}), but other files have them "
                    "in {} order",
                    column.name, cupel::Join(spelling.readings, " or "), spelling.example,
                    decided->second),
        "give the files of each order a bronze table of their own, with `date_order` under "
        "`read:`");
  }
  // A table's other columns decide for this one, if they agree.
  std::set<std::string> others;
  for (const auto& [name, order] : date_orders_) others.insert(order);
  if (others.size() == 1 && HasName(spelling.readings, *others.begin())) return *others.begin();
  throw AmbiguityError(
      fmt::format("the dates in column \"{}\" are ambiguous: {}, and nothing shows which "
                  "part is the day",
                  column.name, spelling.example),
      fmt::format("under `read:` set `date_order: {}`, {}",
                  cupel::Join(spelling.readings, "` or `date_order: "), OrTextHint(column.name)));
}

char Layout::DecimalMark(const FileProfile& profile, const FileColumn& column) const {
  if (column.decimal != 0) return column.decimal;
  if (column.unclear_number.empty()) return '.';
  const auto shown = decimal_marks_.find(profile.delimiter);
  if (shown != decimal_marks_.end() && shown->second.size() == 1) return shown->second.front();
  throw AmbiguityError(
      fmt::format("the numbers in column \"{}\" are ambiguous: {}, and nothing shows "
                  "whether that is a decimal mark or a thousands separator",
                  column.name, column.unclear_number),
      fmt::format("under `read:` set `decimal: \".\"` or `decimal: \",\"`, {}",
                  OrTextHint(column.name)));
}

std::vector<Doubt> Layout::Doubts(const FileProfile& profile) const {
  std::vector<Doubt> doubts;
  for (const FileColumn& column : profile.columns) {
    try {
      DateOrder(column);
      DecimalMark(profile, column);
    } catch (const Error&) {
      doubts.push_back(
          column.unclear_number.empty()
              ? Doubt{column.name, column.date_order.example, "date_order: dmy  # or mdy"}
              : Doubt{column.name, column.unclear_number, R"(decimal: ","  # or ".")"});
    }
  }
  return doubts;
}

// The place of each of a file's columns among the table's, which gains those that are new.
std::vector<size_t> Layout::Place(const FileProfile& profile, const ReadContext& context) {
  std::vector<std::string> known;
  for (const Column& column : columns_) known.push_back(column.name);
  std::vector<std::string> names;
  for (const FileColumn& column : profile.columns) names.push_back(column.name);
  std::vector<size_t> places =
      PlaceColumns(names, known, {.by_spelling = profile.format == "json"});
  for (size_t i = columns_.size(); i < known.size(); ++i) {
    const Type* declared = context.DeclaredType(known[i]);
    columns_.push_back({known[i], declared == nullptr ? Shape{} : ShapeOf(*declared)});
  }
  return places;
}

Target Layout::Take(const FileProfile& profile, const ReadContext& context, char known_decimal) {
  Target target;
  for (const FileColumn& column : profile.columns) {
    const bool known = known_decimal != 0 && column.decimal == 0;
    target.columns.push_back({.date_order = DateOrder(column),
                              .decimal = known ? known_decimal : DecimalMark(profile, column),
                              .amounts = context.DeclaredType(column.name) != nullptr});
  }
  const std::vector<size_t> places = Place(profile, context);
  for (size_t i = 0; i < places.size(); ++i) {
    Column& column = columns_[places[i]];
    Target::Column& aim = target.columns[i];
    aim.field.name = column.name;
    column.shape = Join(column.shape, profile.columns[i].ShapeWith(aim.decimal));
    if (!aim.date_order.empty()) date_orders_[Folded(column.name)] = aim.date_order;
  }
  return target;
}

TableDefinition Layout::Definition() const {
  TableDefinition definition;
  auto& fields = definition.schema.fields;
  Json json_columns = Json::array();
  for (const Column& column : columns_) {
    fields.push_back(MakeField(column.name, TypeOf(column.shape)));
    if (column.shape.json && !fields.back().type.nested()) json_columns.push_back(column.name);
  }
  if (!json_columns.empty()) definition.properties[kJsonColumnsProperty] = DumpJson(json_columns);
  fields.push_back(MakeField(kSourceFileColumn, TypeId::kString));
  fields.push_back(MakeField(kIngestedAtColumn, TypeId::kTimestampTz));
  fields.push_back(MakeField(kLoadIdColumn, TypeId::kLong));
  if (problems_) {
    fields.push_back(MakeField(kProblemColumn, TypeId::kString));
    fields.push_back(MakeField(kRescuedColumn, TypeId::kString));
  }
  definition.partition_by = {{kLoadIdColumn, {}}, {kSourceFileColumn, {}}, {kIngestedAtColumn, {}}};
  definition.properties[kOwnerProperty] = "pipeline";
  definition.name_mapping = true;
  return definition;
}

std::string Layout::Decisions() const { return DumpJson({date_orders_, decimal_marks_}); }

}  // namespace cupel::bronze
