#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace cupel {

// SHA-256, which names content: a load's bytes, a definition, a token.
class Sha256 {
 public:
  Sha256();
  ~Sha256();
  Sha256(const Sha256&) = delete;
  Sha256& operator=(const Sha256&) = delete;

  void Add(std::string_view bytes);
  // Lower-case hex. REQUIRES: called once.
  std::string Finish();

  static std::string Of(std::string_view bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel
