// The values behind ${name}, ${env.NAME} and ${name:-fallback}. "$${" stands for a plain "${".
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "project/origin.h"

namespace cupel {

class Variables {
 public:
  // While it lives, its values hide others of the same names.
  class Scope {
   public:
    Scope(Variables& variables, std::map<std::string, std::string> values) : variables_(variables) {
      variables_.local_ = std::move(values);
    }
    ~Scope() { variables_.local_.clear(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Variables& variables_;
  };

  // `given` are those of the command line, which are taken as they are.
  explicit Variables(std::map<std::string, std::string> given = {}) : values_(std::move(given)) {}

  // Adds a default, which may itself name variables. A given value wins.
  void Declare(const std::string& name, std::string_view text, const Origin& origin);
  // Throws kProject for a variable that has no value. What is put in is not expanded again.
  std::string Expand(std::string_view text, const Origin& origin);

  // Every variable with its value.
  std::map<std::string, std::string> Resolve();
  bool IsKnown(const std::string& name) const;  // Declared, or used so far.

 private:
  struct Default {
    std::string text;
    Origin origin;
  };

  std::string Reference(std::string_view reference, const Origin& origin);
  const std::string* Find(const std::string& name);

  std::map<std::string, std::string> values_;
  std::map<std::string, std::string> local_;
  std::map<std::string, Default> defaults_;
  std::set<std::string> expanding_;
  std::set<std::string> used_;
  size_t bytes_put_in_ = 0;
};

}  // namespace cupel
