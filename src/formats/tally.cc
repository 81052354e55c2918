#include "formats/tally.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/column_names.h"

namespace cupel::bronze {
namespace {

using Kind = Shape::Kind;

constexpr size_t kExampleCharacters = 40;
constexpr int kSafeDigits = 15;  // In a long, and in a double.

}  // namespace

void Tally::Count::Add(const Cell& cell, int64_t at) {
  if (count++ > 0) return;
  line = at;
  text = FirstCharacters(cell.text(), kExampleCharacters);
}

void Tally::Count::Add(const Count& later) {
  if (count == 0) {
    *this = later;
  } else {
    count += later.count;
  }
}

std::string Tally::Count::Example() const { return fmt::format("line {} has {}", line, text); }

void Tally::Numbers::Add(const Number& number) {
  ++count;
  shape.digits = std::max(shape.digits, number.digits);
  shape.scale = std::max(shape.scale, number.scale);
  shape.integer_bits = 64;
  shape.decimal = shape.decimal || number.fraction;
  if (number.digits + std::max(number.scale, 0) <= kSafeDigits) return;
  shape.decimal = shape.decimal || !AsInteger(number);
  shape.fits_double = shape.fits_double && FitsDouble(number);
}

void Tally::Numbers::Add(const Numbers& later) {
  count += later.count;
  shape = JoinNumbers(shape, later.shape);
}

void Tally::Add(const Reading& reading, const Cell& cell, int64_t line) {
  if (reading.kind == Reading::Kind::kNull) {
    has_blank_ = has_blank_ || cell.form == Cell::Form::kString;
    return;
  }
  ++values_;
  switch (reading.kind) {
    case Reading::Kind::kNumber:
    case Reading::Kind::kMarkedNumber:
      AddNumber(reading, cell, line);
      break;
    case Reading::Kind::kMoment:
      AddMoment(reading.moment, cell, line);
      break;
    case Reading::Kind::kBoolean:
      ++booleans_;
      strings_ += static_cast<int64_t>(cell.form == Cell::Form::kString);
      break;
    case Reading::Kind::kNotFinite:
      ++not_finite_;
      break;
    case Reading::Kind::kAmount:
      texts_.Add(cell, line);
      AddAmount(reading, cell, line);
      break;
    case Reading::Kind::kPlaceholder:
      texts_.Add(cell, line);
      ++placeholders_;
      break;
    default:
      texts_.Add(cell, line);
      nested_ += static_cast<int64_t>(cell.form == Cell::Form::kNested);
      // Too many digits for any number: an identifier.
      needs_text_ = needs_text_ ||
                    std::ranges::all_of(cell.text(), [](char c) { return c >= '0' && c <= '9'; });
  }
}

void Tally::AddAll(const CellReader& reader, std::span<const Cell> cells,
                   std::span<const int64_t> lines) {
  Reading reading;
  for (size_t row = 0; row < cells.size(); ++row) {
    reader.Read(cells[row], reading);
    Add(reading, cells[row], lines[row]);
    if (cells[row].form == Cell::Form::kNested && reader.types_nested()) {
      AddParts(reader, cells[row], lines[row], 1);
    }
  }
}

void Tally::AddNumber(const Reading& reading, const Cell& cell, int64_t line) {
  strings_ += static_cast<int64_t>(cell.form == Cell::Form::kString);
  const bool marked = reading.kind != Reading::Kind::kNumber;
  const bool point = !marked || reading.with_point;
  if (point && cell.form == Cell::Form::kUntyped) codes_.Add(reading.number, cell.text());
  needs_text_ = needs_text_ || (point ? reading.number : reading.comma_number).code_like;
  if (!marked) return numbers_.Add(reading.number);
  if (point) with_point_.Add(reading.number);
  if (reading.with_comma) with_comma_.Add(reading.comma_number);
  if (point && reading.with_comma) {
    (reading.number.fraction ? unclear_points_ : unclear_commas_).Add(cell, line);
  }
}

void Tally::AddAmount(const Reading& reading, const Cell& cell, int64_t line) {
  amounts_.Add(cell, line);
  units_.insert(reading.unit);
  of_amounts_.resize(1);
  if (cell.text().find_first_of(".,") != std::string_view::npos) {
    of_amounts_[0].AddNumber(reading, cell, line);
  }
}

void Tally::AddMoment(const Moment& moment, const Cell& cell, int64_t line) {
  ++moments_;
  needs_text_ = needs_text_ || moment.too_fine;
  if (moment.has_time) {
    moment_kind_ = std::max(moment_kind_, moment.zoned ? Kind::kTimestampTz : Kind::kTimestamp);
  }
  if (moment.short_year) short_years_.Add(cell, line);
  if (moment.day_first == moment.month_first) return;
  if (moment.day_first && moment.month_first) return either_order_.Add(cell, line);
  (moment.day_first ? day_first_ : month_first_).Add(cell, line);
}

void Tally::Add(const Tally& later) {
  AddNested(later);
  values_ += later.values_;
  booleans_ += later.booleans_;
  placeholders_ += later.placeholders_;
  units_.insert(later.units_.begin(), later.units_.end());
  codes_.Add(later.codes_);
  for (const Tally& amounts : later.of_amounts_) {
    of_amounts_.resize(1);
    of_amounts_[0].Add(amounts);
  }
  strings_ += later.strings_;
  not_finite_ += later.not_finite_;
  nested_ += later.nested_;
  has_blank_ = has_blank_ || later.has_blank_;
  moments_ += later.moments_;
  needs_text_ = needs_text_ || later.needs_text_;
  moment_kind_ = std::max(moment_kind_, later.moment_kind_);
  for (const auto numbers : {&Tally::numbers_, &Tally::with_point_, &Tally::with_comma_}) {
    (this->*numbers).Add(later.*numbers);
  }
  for (const auto count :
       {&Tally::texts_, &Tally::amounts_, &Tally::unclear_points_, &Tally::unclear_commas_,
        &Tally::day_first_, &Tally::month_first_, &Tally::either_order_, &Tally::short_years_}) {
    (this->*count).Add(later.*count);
  }
}

// One value in a hundred, or a single one among ten or more.
bool Tally::IsStray(int64_t count) const {
  return count * 100 <= values_ || (count == 1 && values_ >= 10);
}

Shape Tally::Judged(Shape shape, int64_t fitting) const {
  if (needs_text_ || fitting * 2 < values_ - placeholders_) return ShapeOfKind(Kind::kText);
  shape.doubtful = !IsStray(values_ - fitting) || strings_ >= fitting;
  return shape;
}

Shape Tally::NumberShapeWith(char decimal) const {
  Numbers all = numbers_;
  all.Add(decimal == ',' ? with_comma_ : with_point_);
  Shape shape = ShapeOfKind(Kind::kNumber);
  shape.number = all.shape;
  // NaN belongs among doubles. It does not turn money or identifiers into them.
  if (TypeOf(shape).id == TypeId::kDouble) all.count += not_finite_;
  return Judged(shape, all.count);
}

void Tally::DecideNumbers(char decimal, FileColumn& column) const {
  const int64_t unclear = unclear_points_.count + unclear_commas_.count;
  const int64_t points = with_point_.count - unclear;
  const int64_t commas = with_comma_.count - unclear;
  // A lone 1,5 among many a 1.234 is as likely to be a slip as to be the proof.
  const bool slip = commas == 1 && points == 0 && unclear_points_.count > 0 && IsStray(1);
  column.decimal = decimal;
  if (decimal == 0 && points + commas > 0 && !slip) column.decimal = commas > points ? ',' : '.';
  column.shape = NumberShapeWith(column.decimal);
  constexpr int kSerialDigits = 5;
  if (column.shape.number.digits == kSerialDigits &&
      HasName(Split(Folded(column.name), '_'), "date")) {
    column.notice =
        "holds numbers; if they are a spreadsheet's days, add them to DATE '1899-12-30' in silver";
  }
  if (column.decimal != 0 || unclear == 0) return;
  column.comma_shape = NumberShapeWith(',');
  column.unclear_number = (has_unclear_comma() ? unclear_commas_ : unclear_points_).Example();
}

void Tally::DecideAmounts(char decimal, FileColumn& column) const {
  Tally all = *this;
  all.Add(of_amounts_.at(0));
  all.DecideNumbers(decimal, column);
  if (units_.size() < 2) return;
  column.notice = fmt::format(
      "has amounts in {}, which are now bare numbers; to tell them apart, leave it out of `types`",
      fmt::join(units_, " and "));
}

void Tally::DecideText(FileColumn& column) const {
  column.shape = ShapeOfKind(values_ == placeholders_ ? Kind::kEmpty : Kind::kText);
  column.shape.json = nested_ > 0 && nested_ == values_ && !has_blank_;
}

void Tally::DecideDates(const ReadSettings& settings, FileColumn& column) const {
  const bool days_lead = settings.date_order.empty() ? day_first_.count >= month_first_.count
                                                     : settings.date_order != "mdy";
  const Count& leading = days_lead ? day_first_ : month_first_;
  const Count& other = days_lead ? month_first_ : day_first_;
  column.shape = Judged(ShapeOfKind(moment_kind_), moments_);
  if (short_years_.count > 0) {
    column.notice =
        fmt::format("has years of two digits ({}), taken as 1969 to 2068", short_years_.Example());
  }
  Spelling& spelling = column.date_order;
  if (!settings.date_order.empty()) {
    spelling.readings = {days_lead ? "dmy" : "mdy"};
    spelling.set = true;
    if (leading.count > 0 || other.count == 0 || IsStray(other.count)) return;
    throw Error(ErrorKind::kData,
                fmt::format("the dates in column \"{}\" are not in {} order: {}", column.name,
                            settings.date_order, other.Example()),
                "correct `date_order` under `read:`, or give this file a table of its own");
  }
  if (other.count > 0 && (!IsStray(other.count) || other.count * 10 > leading.count)) {
    throw Error(ErrorKind::kData,
                fmt::format("the dates in column \"{}\" are in both orders: {}, and {}",
                            column.name, day_first_.Example(), month_first_.Example()),
                "set `date_order` under `read:`; dates in the other order are then quarantined");
  }
  if (leading.count > 0) {
    spelling = {{days_lead ? "dmy" : "mdy"}, leading.Example()};
  } else if (either_order_.count > 0) {
    spelling = {{"dmy", "mdy"}, either_order_.Example()};
  }
}

FileColumn Tally::Decide(const std::string& name, const ReadSettings& settings, char decimal,
                         const Type* declared) const {
  FileColumn column;
  column.name = name;
  if (declared == nullptr && DecideNested(settings, column)) return column;
  const int64_t numbers = numbers_.count + std::max(with_point_.count, with_comma_.count);
  const int64_t most = std::max({numbers, moments_, booleans_});
  const Kind kind = declared != nullptr ? ShapeOf(*declared).kind : Kind::kEmpty;
  const int64_t real = values_ - placeholders_;
  if (declared == nullptr && amounts_.count > 0 && (amounts_.count + numbers) * 2 > real) {
    column.text_notice = fmt::format(
        "is text, because {}; to read numbers, set `types: {{{}: \"DECIMAL(18, 4)\"}}` under "
        "`read:`",
        amounts_.Example(), DumpJson(name));
  }
  if (declared == nullptr && (real == 0 || needs_text_ || (most + not_finite_) * 2 < real)) {
    DecideText(column);
    return column;
  }
  if (kind == Kind::kNumber && amounts_.count > 0) {
    DecideAmounts(decimal, column);
  } else if (declared != nullptr ? kind == Kind::kNumber : most == numbers) {
    DecideNumbers(decimal, column);
  } else if (declared != nullptr ? IsTemporal(kind) : most == moments_) {
    DecideDates(settings, column);
  } else {
    column.shape = Judged(ShapeOfKind(Kind::kBoolean), booleans_);
  }
  if (declared != nullptr) {
    column.shape = ShapeOf(*declared);
    column.comma_shape.reset();
    return column;
  }
  if (column.shape.doubtful && texts_.count > 0 && column.text_notice.empty()) {
    column.text_notice =
        fmt::format("is text, because {}; if that means no value, list it in `nulls` under `read:`",
                    texts_.Example());
  }
  if (const std::string harm = codes_.Harm(); !harm.empty() && most == numbers) {
    column.notice = fmt::format(
        "is read as numbers, so {}; if it holds codes, set `types: {{{}: TEXT}}` under `read:`",
        harm, DumpJson(name));
  }
  return column;
}

Shape ShapeOfFolderValue(const std::optional<std::string>& value) {
  if (!value) return ShapeOfKind(Kind::kEmpty);
  if (Number number; ParsePlainNumber(*value, number) && !number.fraction && !number.code_like) {
    Shape shape = ShapeOfKind(Kind::kNumber);
    shape.number = {.digits = number.digits, .integer_bits = 64, .fits_double = FitsDouble(number)};
    return shape;
  }
  Moment moment;
  const bool date = ParseMoment(*value, false, moment) && moment.day_first &&
                    FormatDate(FloorDivide(*moment.day_first, kDay)) == *value;
  return ShapeOfKind(date ? Kind::kDate : Kind::kText);
}

}  // namespace cupel::bronze
