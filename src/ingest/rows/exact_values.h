// Values that a program wrote, in their one form, as those of a Parquet leaf. Nothing is guessed
// and nothing is rounded: each function puts nothing, and returns false, if the leaf cannot hold
// the value.
#pragma once

#include <string_view>

#include "engine/parquet/buffer.h"
#include "engine/parquet/layout.h"
#include "pgwire/types.h"

namespace cupel::bronze {

// In PostgreSQL's text, with ISO dates in UTC. JSON's numbers and booleans are read too.
bool PutText(std::string_view text, const parquet::Leaf& leaf, parquet::Buffer& out);

// Whether a value of this type of PostgreSQL's can go into such a column in its binary form.
bool ReadsBinary(pgwire::Oid source, const Type& type);
// REQUIRES: ReadsBinary.
bool PutBinary(pgwire::Oid source, std::string_view bytes, const parquet::Leaf& leaf,
               parquet::Buffer& out);
// The text of one for which that failed.
std::string MisfitText(pgwire::Oid source, std::string_view bytes);

}  // namespace cupel::bronze
