// Hands a file's blocks to several threads, and lets them finish in the file's order.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "formats/records.h"

namespace cupel::bronze {

class BlockQueue {
 public:
  struct Ticket {
    std::unique_ptr<Block> block;  // Null at the end.
    size_t turn = 0;
  };

  BlockQueue(std::unique_ptr<BlockReader> reader, size_t block_bytes)
      : reader_(std::move(reader)), block_bytes_(block_bytes) {}

  Ticket Take() {
    const std::scoped_lock lock(reading_);
    if (reader_ == nullptr) return {};
    // A reader that has ended or thrown is not asked again.
    std::unique_ptr<BlockReader> reader = std::move(reader_);
    Ticket ticket{reader->Next(block_bytes_), taken_++};
    if (ticket.block != nullptr) reader_ = std::move(reader);
    return ticket;
  }

  // Waits until every earlier block is finished. False when the work has been abandoned.
  bool AwaitTurn(const Ticket& ticket) {
    std::unique_lock lock(turns_);
    turned_.wait(lock, [&] { return finished_ == ticket.turn || abandoned_; });
    return !abandoned_;
  }

  // REQUIRES: it is the caller's turn.
  void FinishTurn() {
    const std::scoped_lock lock(turns_);
    ++finished_;
    turned_.notify_all();
  }

  void Abandon() {
    const std::scoped_lock lock(turns_);
    abandoned_ = true;
    turned_.notify_all();
  }

 private:
  std::mutex reading_;
  std::unique_ptr<BlockReader> reader_;
  size_t block_bytes_;
  size_t taken_ = 0;

  std::mutex turns_;
  std::condition_variable turned_;
  size_t finished_ = 0;
  bool abandoned_ = false;
};

}  // namespace cupel::bronze
