#include "server/postgres/row_stream.h"

#include "pgwire/bytes.h"

namespace cupel::server::postgres {
namespace {

// A cursor whose remaining rows are fewer than this needs its worker no longer.
constexpr size_t kReadAhead = 256 << 10;

}  // namespace

RowStream::RowStream(std::vector<pgwire::Column> columns, std::shared_ptr<Site> site,
                     QueryPool::Loan worker, std::function<bool()> abandoned)
    : columns_(std::move(columns)),
      site_(std::move(site)),
      worker_(std::move(worker)),
      abandoned_(std::move(abandoned)) {}

void RowStream::Fill(size_t bytes) {
  while (worker_ && rows_.size() - sent_ < bytes) {
    std::optional<std::string> batch;
    try {
      batch = worker_->NextRows(abandoned_);
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    if (!batch) return worker_.reset();
    rows_ = sent_ == rows_.size() ? *std::move(batch) : rows_.substr(sent_) + *batch;
    sent_ = 0;
  }
}

int64_t RowStream::Send(int64_t most, const Sink& sink) {
  int64_t count = 0;
  while (count < most) {
    Fill(1);
    if (sent_ == rows_.size()) {
      if (failure_) std::rethrow_exception(failure_);
      return count;
    }
    const std::string_view waiting = std::string_view(rows_).substr(sent_);
    size_t size = 0;
    for (; count < most && size < waiting.size(); ++count) {
      size += 1 + pgwire::Reader(waiting.substr(size + 1)).Take<uint32_t>();
    }
    sent_ += size;
    sink(waiting.substr(0, size));
  }
  Fill(kReadAhead);
  return count;
}

}  // namespace cupel::server::postgres
