// How steps on several threads share a run. A thread has the turn whenever it touches the draft or
// the catalog, and gives it up while it only computes.
#pragma once

#include <mutex>
#include <shared_mutex>

#include "base/time.h"

namespace cupel {

// A heavy step may need all the memory, so no other computes beside it.
enum class Weight { kLight, kHeavy };

struct Turns {
  std::mutex turn;
  std::shared_mutex machine;
};

// One step's hold on the turn.
class Turn {
 public:
  // REQUIRES: this thread has locked `turns.turn`.
  explicit Turn(Turns& turns) : turns_(turns) {}

  // Lets others have the turn during `work`.
  template <typename Work>
  auto Compute(Weight weight, const Work& work) {
    const GivenUp given_up(turns_.turn);
    std::unique_lock alone(turns_.machine, std::defer_lock);
    std::shared_lock beside(turns_.machine, std::defer_lock);
    const Micros asked_at = SteadyNow();
    if (weight == Weight::kHeavy) {
      alone.lock();
    } else {
      beside.lock();
    }
    waited_ += SteadyNow() - asked_at;
    return work();
  }
  // For any thread that works within Compute.
  std::unique_lock<std::mutex> TakeBack() { return std::unique_lock(turns_.turn); }
  // How long other steps have kept this one from computing.
  Micros waited() const { return waited_; }

 private:
  class GivenUp {
   public:
    explicit GivenUp(std::mutex& turn) : turn_(turn) { turn_.unlock(); }
    ~GivenUp() { turn_.lock(); }
    GivenUp(const GivenUp&) = delete;
    GivenUp& operator=(const GivenUp&) = delete;

   private:
    std::mutex& turn_;
  };

  Turns& turns_;
  Micros waited_ = 0;
};

}  // namespace cupel
