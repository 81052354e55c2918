// Turns landed files into a bronze table's data files, under one schema that holds them all.
//
// A large text file is typed from its first rows and checked as it is written, so what a file needs
// may come out late. The loader therefore goes round: agree on the layout, write whatever was not
// written for it, and stop when nothing is left. Mostly that takes one round.
#pragma once

#include <string>
#include <vector>

#include "catalog/draft.h"
#include "ingest/layout.h"
#include "ingest/originals.h"

namespace cupel::bronze {

// A file that is to be in the table. Its load lacks only what reading it will tell.
struct Arrival {
  Load load;  // Without an id, it gets the next one.
  Original original;
  std::string only_with;  // It is a mere copy, and left out, unless this source is loaded too.
};

struct Refusal {
  Load load;
  Error error;             // Of the file, without its name.
  bool ambiguous = false;  // Another file may yet show how to read it.
};

struct LoadJob {
  const BronzeTable& table;
  Layout layout;
  std::vector<Arrival> arrivals;
  LoadId first_load = 1;
  LoadId last_earlier = 0;  // The table holds its loads up to this one.
  bool read_again = false;  // Those are all to be read again, into an empty layout.
  bool decode = true;       // As in IngestRequest.
};

struct LoadOutcome {
  Layout layout;
  std::vector<Load> loads;  // The arrivals that were taken, and earlier loads written again.
  std::vector<Refusal> refused;
  std::vector<std::string> notices;
  bool rewritten = false;
  bool undecoded = false;  // As in IngestResult.
};

LoadOutcome LoadArrivals(LoadJob job, Originals& originals, Lakehouse& lakehouse, Draft& draft);

}  // namespace cupel::bronze
