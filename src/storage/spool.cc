#include "storage/spool.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

#include "base/error.h"
#include "base/ids.h"
#include "storage/location.h"

namespace cupel {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSenders = 4;  // They mostly wait for the store.
constexpr int64_t kChunkBytes = int64_t{1} << 20;

int64_t FreeBytes(const std::string& folder) {
  std::error_code error;
  const fs::space_info space = fs::space(folder, error);
  return error ? 0 : static_cast<int64_t>(space.available);
}

}  // namespace

class Spool::SpooledOutput : public Output {
 public:
  SpooledOutput(Spool& spool, std::string location)
      : spool_(spool),
        location_(std::move(location)),
        path_(spool.NewPath()),
        file_(path_, std::ios::binary) {}
  ~SpooledOutput() override { Discard(); }

  void Append(std::string_view bytes) override {
    if (!direct_ && !AppendLocally(bytes)) GoDirect();
    if (direct_) direct_->Append(bytes);
  }

  void Close() override {
    if (!direct_ && !file_) GoDirect();
    if (direct_) return direct_->Close();
    file_.close();
    if (!file_) throw Error(ErrorKind::kIo, "cannot write " + path_);
    spool_.Hold(std::exchange(path_, ""), location_);
    spool_.Enqueue(location_);
  }

 private:
  bool AppendLocally(std::string_view bytes) {
    if (!spool_.Reserve(std::ssize(bytes))) return false;
    if (!file_.write(bytes.data(), std::ssize(bytes)).flush()) {
      spool_.Release(std::ssize(bytes));
      return false;
    }
    size_ += std::ssize(bytes);
    return true;
  }

  void GoDirect() {
    direct_ = spool_.store_.Create(location_);
    for (int64_t at = 0; at < size_; at += kChunkBytes) {
      direct_->Append(spool_.store_.ReadRange(path_, at, std::min(kChunkBytes, size_ - at)));
    }
    Discard();
  }

  void Discard() {
    if (path_.empty()) return;
    file_.close();
    std::error_code ignored;
    fs::remove(std::exchange(path_, ""), ignored);
    spool_.Release(size_);
  }

  Spool& spool_;
  std::string location_;
  std::string path_;  // Empty once the file is no longer this one's.
  std::ofstream file_;
  int64_t size_ = 0;
  std::unique_ptr<Output> direct_;
};

Spool::Spool(Storage& store, int64_t most_bytes)
    : store_(store), room_(std::min(most_bytes, FreeBytes(folder_.path()) / 4)) {}

Spool::~Spool() {
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

std::unique_ptr<Output> Spool::Create(const std::string& location) {
  return std::make_unique<SpooledOutput>(*this, location);
}

void Spool::Remove(const std::string& location) {
  {
    std::unique_lock lock(mutex_);
    std::erase(queue_, location);
    changed_.notify_all();
    changed_.wait(lock, [&] { return !sending_.contains(location); });
    copies_.erase(location);
  }
  store_.Remove(location);
}

void Spool::Send(const std::string& path, const std::string& location) {
  if (Keep(path, location)) {
    Enqueue(location);
  } else {
    store_.Copy(path, location);
  }
}

bool Spool::Keep(const std::string& path, const std::string& location) {
  std::error_code error;
  const auto size = static_cast<int64_t>(fs::file_size(path, error));
  if (error || !Reserve(size)) return false;
  const std::string link = NewPath();
  fs::create_hard_link(path, link, error);
  if (error) {
    Release(size);
    return false;
  }
  Hold(link, location);
  return true;
}

std::optional<std::string> Spool::LocalCopy(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  const auto copy = copies_.find(location);
  return copy == copies_.end() ? std::nullopt : std::optional(copy->second);
}

void Spool::Wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || (queue_.empty() && sending_.empty()); });
  if (failure_) std::rethrow_exception(failure_);
}

std::string Spool::NewPath() const { return JoinLocation(folder_.path(), NewUuid()); }

bool Spool::Reserve(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);  // There is no use in writing more.
  if (bytes > room_) return false;
  room_ -= bytes;
  return true;
}

void Spool::Release(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  room_ += bytes;
}

void Spool::Hold(const std::string& path, const std::string& location) {
  const std::scoped_lock lock(mutex_);
  copies_[location] = path;
}

void Spool::Enqueue(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(location);
  if (senders_.size() < std::min(kSenders, queue_.size() + sending_.size())) {
    senders_.emplace_back(&Spool::Work, this);
  }
  changed_.notify_all();
}

void Spool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return ended_ || failure_ || !queue_.empty(); });
    if (ended_ || failure_) return;
    const std::string location = std::move(queue_.front());
    queue_.pop_front();
    sending_.insert(location);
    const std::string path = copies_.at(location);
    lock.unlock();
    std::exception_ptr failure;
    try {
      store_.Copy(path, location);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    sending_.erase(location);
    changed_.notify_all();
  }
}

}  // namespace cupel
