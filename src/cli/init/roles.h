// What a column is for, as far as its name and its type tell.
#pragma once

#include "cli/init/proposal.h"

namespace cupel::cli {

bool IsInteger(const Proposal::Column& column);
bool IsTime(const Proposal::Column& column);
bool IsNamedAsTime(const Proposal::Column& column);
bool IsIdentifier(const Proposal::Column& column);
// It names a customer, a product or the like, and the table is not named for those.
bool RefersElsewhere(const Proposal::Column& column, const std::string& table);
// It counts the rows of something else, as an order's line number does.
bool IsLineNumber(const Proposal::Column& column);
// A year, a month or the like.
bool IsPeriod(const Proposal::Column& column);
// Whether its average means something. Whole numbers are as often codes, so their name must say so.
bool IsMeasure(const Proposal::Column& column);
// Whether its sum does.
bool AddsUp(const Proposal::Column& column);

}  // namespace cupel::cli
