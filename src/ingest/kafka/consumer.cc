#include "ingest/kafka/consumer.h"

#include <fmt/format.h>
#include <librdkafka/rdkafka.h>

#include "base/error.h"
#include "storage/authorities.h"
#include "storage/backoff.h"

namespace cupel::kafka {
namespace {

constexpr int kPollMilliseconds = 50;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Bytes BytesOf(const void* data, size_t size) {
  return data == nullptr ? Bytes() : std::string_view(static_cast<const char*>(data), size);
}

Message MessageOf(const rd_kafka_message_t& raw) {
  Message message = {raw.partition, raw.offset, rd_kafka_message_timestamp(&raw, nullptr),
                     BytesOf(raw.key, raw.key_len), BytesOf(raw.payload, raw.len)};
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&raw, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return message;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  for (size_t i = 0;
       rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR;
       ++i) {
    message.headers.emplace_back(name, BytesOf(value, size));
  }
  return message;
}

class Consumer {
 public:
  Consumer(const KafkaSource& source, Cancellation& cancellation)
      : source_(source),
        cancellation_(cancellation),
        handle_(Connect(), rd_kafka_destroy),
        topic_(rd_kafka_topic_new(handle_.get(), source.topic.c_str(), nullptr),
               rd_kafka_topic_destroy),
        queue_(rd_kafka_queue_new(handle_.get()), rd_kafka_queue_destroy) {
    if (!topic_) throw Error(ErrorKind::kProject, "that is not the name of a topic");
  }

  ~Consumer() {
    for (const auto& [partition, end] : ends_) rd_kafka_consume_stop(topic_.get(), partition);
  }

  Offsets Read(const Offsets& from, const std::function<void(const Message&)>& take) {
    Offsets next = Start(from);
    std::set<int> open;
    for (const auto& [partition, end] : ends_) open.insert(partition);
    for (Micros heard_at = SteadyNow(); !open.empty();) {
      cancellation_.Check();
      const Owned<rd_kafka_message_t> raw(rd_kafka_consume_queue(queue_.get(), kPollMilliseconds),
                                          rd_kafka_message_destroy);
      const bool at_end = raw && raw->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
      if (!raw || (raw->err != RD_KAFKA_RESP_ERR_NO_ERROR && !at_end)) {
        if (raw) Note(*raw);
        Await(heard_at);
        continue;
      }
      if (!open.contains(raw->partition)) continue;
      heard_at = SteadyNow();
      const int64_t end = ends_.at(raw->partition);
      // The offsets of aborted messages and of transactions' markers are passed over.
      if (!at_end && raw->offset < end) take(MessageOf(*raw));
      next[raw->partition] = std::min(at_end ? raw->offset : raw->offset + 1, end);
      if (at_end || next[raw->partition] == end) open.erase(raw->partition);
    }
    return next;
  }

 private:
  rd_kafka_t* Connect() {
    std::map<std::string, std::string> settings = {{"client.id", "cupel"},
                                                   {"fetch.wait.max.ms", "10"},
                                                   {"fetch.queue.backoff.ms", "10"},
                                                   {"enable.metrics.push", "false"}};
    if (!source_.settings.contains("ssl.ca.pem") && !SystemAuthorities().empty())
      settings["ssl.ca.location"] = SystemAuthorities();
    for (const auto& [name, value] : source_.settings) settings[name] = value;
    // Each message comes exactly once only with these.
    for (const auto& [name, value] :
         std::map<std::string, std::string>{{"bootstrap.servers", source_.brokers},
                                            {"isolation.level", "read_committed"},
                                            {"auto.offset.reset", "error"},
                                            {"enable.partition.eof", "true"},
                                            {"enable.auto.commit", "false"},
                                            {"enable.auto.offset.store", "false"},
                                            {"check.crcs", "true"}}) {
      settings[name] = value;
    }
    Owned<rd_kafka_conf_t> conf(rd_kafka_conf_new(), rd_kafka_conf_destroy);
    std::array<char, 512> why{};
    for (const auto& [name, value] : settings) {
      const rd_kafka_conf_res_t result =
          rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), why.data(), why.size());
      if (result == RD_KAFKA_CONF_OK) continue;
      // Its own text would quote the value, which may be a secret.
      throw Error(ErrorKind::kProject,
                  fmt::format(fmt::runtime(result == RD_KAFKA_CONF_UNKNOWN
                                               ? "librdkafka has no setting {}"
                                               : "librdkafka refuses the value of {}"),
                              name));
    }
    rd_kafka_conf_set_opaque(conf.get(), this);
    rd_kafka_conf_set_log_cb(conf.get(), nullptr);
    rd_kafka_conf_set_error_cb(conf.get(),
                               [](rd_kafka_t*, int code, const char* reason, void* self) {
                                 if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
                                   static_cast<Consumer*>(self)->trouble_ = reason;
                               });
    rd_kafka_t* handle = rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), why.data(), why.size());
    if (handle == nullptr)
      throw Error(ErrorKind::kProject, fmt::format("librdkafka cannot start: {}", why.data()));
    std::ignore = conf.release();
    return handle;
  }

  // Throws once the brokers have been of no use for too long.
  void Await(Micros since) {
    cancellation_.Check();
    rd_kafka_poll(handle_.get(), 0);
    if (SteadyNow() - since < NetworkTimeout()) return;
    throw Error(ErrorKind::kIo, "Kafka does not answer" + (trouble_.empty() ? "" : ": " + trouble_),
                "check the brokers, and `settings`");
  }

  void Note(const rd_kafka_message_t& failure) {
    trouble_ = rd_kafka_message_errstr(&failure);
    if (failure.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
        failure.err == RD_KAFKA_RESP_ERR__LOG_TRUNCATION) {
      throw Error(ErrorKind::kData,
                  fmt::format("partition {} no longer has the next offset: {}", failure.partition,
                              trouble_),
                  "the next run says which offsets are gone");
    }
    // librdkafka would go on after the messages that it cannot read.
    if (failure.err == RD_KAFKA_RESP_ERR__BAD_MSG ||
        failure.err == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
        failure.err == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED) {
      throw Error(ErrorKind::kIo,
                  fmt::format("partition {} cannot be read: {}", failure.partition, trouble_));
    }
  }

  // Tries `ask` until it gives no error.
  void Insist(const std::function<rd_kafka_resp_err_t(int milliseconds)>& ask) {
    const auto patience = static_cast<int>(NetworkTimeout() / 4 / kMillisecond);
    for (const Micros start = SteadyNow();; cancellation_.Sleep(kPollMilliseconds * kMillisecond)) {
      const rd_kafka_resp_err_t error = ask(patience);
      if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
      if (trouble_.empty()) trouble_ = rd_kafka_err2str(error);
      Await(start);
    }
  }

  int CountPartitions() {
    int count = 0;
    Insist([&](int milliseconds) {
      const rd_kafka_metadata_t* raw = nullptr;
      if (const auto error = rd_kafka_metadata(handle_.get(), 0, topic_.get(), &raw, milliseconds))
        return error;
      const Owned<const rd_kafka_metadata_t> metadata(raw, rd_kafka_metadata_destroy);
      if (raw->topic_cnt != 1) return RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
      const rd_kafka_resp_err_t error = raw->topics[0].err;
      if (error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
          error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
        throw Error(
            ErrorKind::kNotFound,
            fmt::format("the topic {} cannot be read: {}", source_.topic, rd_kafka_err2str(error)),
            "check its name, and that the user may describe and read it");
      }
      count = raw->topics[0].partition_cnt;
      return error;
    });
    return count;
  }

  // Starts each partition that has something new, and returns where each begins.
  Offsets Start(const Offsets& from) {
    Offsets starts;
    const int count = CountPartitions();
    if (std::ssize(from) > count)
      throw Recreated(fmt::format("it has {} partitions, and had {}", count, from.size()));
    for (int partition = 0; partition < count; ++partition) {
      int64_t low = 0;
      int64_t high = 0;
      Insist([&](int milliseconds) {
        return rd_kafka_query_watermark_offsets(handle_.get(), source_.topic.c_str(), partition,
                                                &low, &high, milliseconds);
      });
      int64_t& start = starts[partition] =
          from.empty() ? low : (from.contains(partition) ? from.at(partition) : 0);
      if (source_.resume_at.contains(partition))
        start = std::max(start, source_.resume_at.at(partition));
      if (start > high)
        throw Recreated(
            fmt::format("partition {} ends at offset {}, before {}", partition, high, start));
      if (start < low) {
        throw Error(
            ErrorKind::kData,
            fmt::format(
                "the offsets {} to {} of {} partition {} were removed before they were read", start,
                low - 1, source_.topic, partition),
            fmt::format("to go on without them, add `resume_at: {{{}: {}}}` to the source",
                        partition, low));
      }
      if (start == high) continue;
      if (rd_kafka_consume_start_queue(topic_.get(), partition, start, queue_.get()) != 0) {
        throw Error(ErrorKind::kIo, fmt::format("partition {} cannot be read: {}", partition,
                                                rd_kafka_err2str(rd_kafka_last_error())));
      }
      ends_[partition] = high;
    }
    return starts;
  }

  Error Recreated(const std::string& sign) const {
    return {
        ErrorKind::kData,
        fmt::format("the topic {} has lost messages, or was made again: {}", source_.topic, sign),
        "give it a new bronze table"};
  }

  const KafkaSource& source_;
  Cancellation& cancellation_;
  std::string trouble_;
  Owned<rd_kafka_t> handle_;
  Owned<rd_kafka_topic_t> topic_;
  Owned<rd_kafka_queue_t> queue_;
  Offsets ends_;  // Of the partitions that were started.
};

}  // namespace

Offsets Consume(const KafkaSource& source, const Offsets& from, Cancellation& cancellation,
                const std::function<void(const Message&)>& take) {
  return Consumer(source, cancellation).Read(from, take);
}

}  // namespace cupel::kafka
