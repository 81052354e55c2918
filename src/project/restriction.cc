#include "project/restriction.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "sql/tokens.h"

namespace cupel {
namespace {

void PutAttributes(const Attributes& attributes, std::string& text) {
  const sql::Tokens tokens = sql::Tokenize(text);
  for (const sql::Token& token : std::views::reverse(tokens)) {
    if (token.kind != sql::Token::Kind::kParam) continue;
    const auto value = attributes.find(Lower(token.text));
    if (value == attributes.end()) {
      throw Error(ErrorKind::kDenied,
                  fmt::format("grants.sql needs a value for ${}, and none was given", token.text),
                  fmt::format("make the token, or the report, with `--set {}=VALUE`", token.text));
    }
    text.replace(token.begin, token.end - token.begin, "(" + QuoteText(value->second) + ")");
  }
}

}  // namespace

bool Restriction::Share::Has(std::string_view column) const {
  return columns.empty() || HasName(columns, column);
}

bool Restriction::Shows(std::string_view column) const {
  return shares.empty() ||
         std::ranges::any_of(shares, [&](const Share& share) { return share.Has(column); });
}

Restriction WithAttributes(Restriction restriction, const Attributes& attributes) {
  for (Restriction::Share& share : restriction.shares) PutAttributes(attributes, share.where);
  for (Restriction::Mask& mask : restriction.masks) PutAttributes(attributes, mask.sql);
  return restriction;
}

std::string RestrictionText(const Restriction& restriction) {
  if (restriction.empty()) return {};
  Json json = {{"shares", Json::array()}, {"masks", Json::array()}};
  for (const auto& [columns, where] : restriction.shares) {
    json["shares"].push_back(Json::array({columns, where}));
  }
  for (const auto& [column, sql, inherited] : restriction.masks) {
    json["masks"].push_back(Json::array({column, sql, inherited}));
  }
  return DumpJson(json);
}

Restriction RestrictionOf(const std::string& text) {
  Restriction restriction;
  if (text.empty()) return restriction;
  const Json json = ParseJson(text, "a restriction");
  for (const Json& share : json.at("shares")) restriction.shares.push_back({share[0], share[1]});
  for (const Json& mask : json.at("masks"))
    restriction.masks.push_back({mask[0], mask[1], mask[2]});
  return restriction;
}

}  // namespace cupel
