// One cell, as a value of a Parquet leaf.
#pragma once

#include <string>

#include "engine/parquet/buffer.h"
#include "engine/parquet/layout.h"
#include "formats/reading.h"
#include "formats/source_file.h"

namespace cupel::bronze {

// Returns false, and puts nothing, if the leaf's type would not hold the value as it is.
// REQUIRES: the leaf is not text.
bool PutValue(const Reading& reading, const Cell& cell, const Target::Column& aim,
              const parquet::Leaf& leaf, parquet::Buffer& out);
// REQUIRES: the leaf is an integer or a decimal that holds it.
void PutInteger(Int128 value, const parquet::Leaf& leaf, parquet::Buffer& out);
// What a value of the type is, as in "an integer".
std::string Noun(const Type& type);

}  // namespace cupel::bronze
