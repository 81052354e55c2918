#pragma once

namespace cupel {

// One visitor for std::visit, from a lambda for each case.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace cupel
