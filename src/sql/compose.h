// Generated SQL is a stack of named steps, each a select list over the one below.
#pragma once

#include <string>
#include <vector>

#include "base/quote.h"
#include "base/text.h"

namespace cupel {

inline std::string As(const std::string& expression, const std::string& name) {
  const std::string quoted = QuoteName(name);
  return expression == quoted ? quoted : expression + " AS " + quoted;
}

// A query, made fit to stand after FROM.
inline std::string Named(const std::string& query, const std::string& name) {
  return "(\n" + query + "\n) AS " + QuoteName(name);
}

inline std::string Select(const std::vector<std::string>& items, const std::string& from) {
  return "SELECT " + Join(items, ",\n  ") + "\nFROM " + from;
}

inline std::vector<std::string> Quoted(std::vector<std::string> names,
                                       const std::string& table = {}) {
  for (std::string& name : names) name = (table.empty() ? "" : table + ".") + QuoteName(name);
  return names;
}

// A join condition under which NULLs equal each other.
inline std::string SameKey(const std::vector<std::string>& key, const std::string& a,
                           const std::string& b) {
  std::vector<std::string> terms = Quoted(key, a);
  for (size_t i = 0; i < key.size(); ++i) {
    terms[i] += " IS NOT DISTINCT FROM " + b + "." + QuoteName(key[i]);
  }
  return terms.empty() ? "true" : Join(terms, " AND ");
}

}  // namespace cupel
