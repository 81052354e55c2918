#include "api/arrow_stream.h"

#include <condition_variable>
#include <deque>

#include "cupel/arrow.h"
#include "engine/duckdb/arrow.h"

namespace cupel::api {
namespace {

constexpr size_t kBatchesAhead = 64;

class Stream {
 public:
  Stream(std::shared_ptr<OpenProject> project, QueryRequest request,
         std::function<void(std::exception_ptr)> on_failure)
      : project_(std::move(project)),
        on_failure_(std::move(on_failure)),
        session_(project_->lakehouse()),
        producer_([this, asked = std::move(request)] { Produce(asked); }) {}

  ~Stream() {
    std::unique_lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
    do {
      session_.Interrupt();
    } while (!changed_.wait_for(lock, kInterruptPeriod, [this] { return ended_; }));
    lock.unlock();
    producer_.join();
    for (ArrowArray& batch : batches_) batch.release(&batch);
  }

  int Schema(ArrowSchema& out) {
    return Answer([this] { return export_.has_value(); }, [&] { export_.value().Schema(out); });
  }

  int Next(ArrowArray& out) {
    return Answer([this] { return !batches_.empty(); },
                  [&] {
                    out = {};
                    if (batches_.empty()) return;
                    out = batches_.front();
                    batches_.pop_front();
                    if (batches_.size() == kBatchesAhead / 2) changed_.notify_all();
                  });
  }

  const char* error() const { return error_.c_str(); }

 private:
  void Produce(const QueryRequest& request) {
    std::exception_ptr failure;
    try {
      session_.StreamVectors(
          request, [this](void* result) { Start(result); },
          [this](void* chunk) { return Add(chunk); });
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    failure_ = failure;
    ended_ = true;
    changed_.notify_all();
  }

  void Start(void* result) {
    const std::scoped_lock lock(mutex_);
    export_.emplace(result);
    changed_.notify_all();
  }

  bool Add(void* chunk) {
    ArrowArray batch{};
    export_->Batch(chunk, batch);
    std::unique_lock lock(mutex_);
    batches_.push_back(batch);
    if (batches_.size() == 1) changed_.notify_all();
    changed_.wait(lock, [this] { return closing_ || batches_.size() < kBatchesAhead; });
    return !closing_;
  }

  // Calls `give` once it is `ready`, or the rows have ended. Returns an errno.
  int Answer(const std::function<bool()>& ready, const std::function<void()>& give) {
    try {
      std::unique_lock lock(mutex_, std::defer_lock);
      while (true) {
        AskWhetherInterrupted();
        lock.lock();
        if (changed_.wait_for(lock, kInterruptPeriod, [&] { return ended_ || ready(); })) break;
        lock.unlock();
      }
      if (!ready() && failure_) std::rethrow_exception(failure_);
      give();
      return 0;
    } catch (const std::exception& error) {
      error_ = error.what();
      on_failure_(std::current_exception());
      return EIO;
    }
  }

  void AskWhetherInterrupted() {
    const auto now = std::chrono::steady_clock::now();
    if (!project_->options.interrupted || now - asked_at_ < kInterruptPeriod) return;
    asked_at_ = now;
    if (!project_->options.interrupted()) return;
    session_.Interrupt();
    throw cupel::Error(ErrorKind::kInterrupted, "interrupted");
  }

  std::shared_ptr<OpenProject> project_;
  std::function<void(std::exception_ptr)> on_failure_;
  SqlSession session_;
  std::chrono::steady_clock::time_point asked_at_;
  std::string error_;
  std::mutex mutex_;  // Guards what follows.
  std::condition_variable changed_;
  std::optional<duck::ArrowExport> export_;
  std::deque<ArrowArray> batches_;
  std::exception_ptr failure_;
  bool ended_ = false;
  bool closing_ = false;
  std::thread producer_;
};

Stream& Of(ArrowArrayStream* stream) { return *static_cast<Stream*>(stream->private_data); }

}  // namespace

void ExportArrow(std::shared_ptr<OpenProject> project, QueryRequest request,
                 std::function<void(std::exception_ptr)> on_failure, ArrowArrayStream& out) {
  out = {
      .get_schema = [](ArrowArrayStream* self,
                       ArrowSchema* schema) { return Of(self).Schema(*schema); },
      .get_next = [](ArrowArrayStream* self, ArrowArray* batch) { return Of(self).Next(*batch); },
      .get_last_error = [](ArrowArrayStream* self) { return Of(self).error(); },
      .release =
          [](ArrowArrayStream* self) {
            delete &Of(self);
            self->release = nullptr;
          },
      .private_data = new Stream(std::move(project), std::move(request), std::move(on_failure))};
}

}  // namespace cupel::api
