#include "server/streams.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "eventlog/replay.h"
#include "ingest/ingest.h"

namespace cupel::server {
namespace {

constexpr size_t kLongestKey = 255;
constexpr Micros kTrimEvery = 10 * kSecond;

std::string KeyOf(const Request& request) {
  std::string key = request.Header("idempotency-key").value_or("");
  if (key.size() > kLongestKey) {
    throw Error(ErrorKind::kUsage,
                fmt::format("an Idempotency-Key has at most {} characters", kLongestKey));
  }
  return key;
}

Response Answer(const stream::Receipt& receipt) {
  Response response =
      JsonResponse({{"first_position", receipt.first}, {"last_position", receipt.last}});
  if (receipt.repeated) response.headers["Idempotent-Replayed"] = "true";
  return response;
}

Response Answer(const stream::Violation& violation) {
  Json error = {{"code", "invalid_batch"},
                {"message", violation.message + "; nothing was stored"},
                {"index", violation.index ? Json(*violation.index) : Json()},
                {"field", violation.field.empty() ? Json() : Json(violation.field)}};
  if (!violation.hint.empty()) error["hint"] = violation.hint;
  return JsonResponse({{"error", error}}, 400);
}

Response Answer(stream::BacklogFull /*full*/) {
  Response response = ErrorResponse(
      429, Error(ErrorKind::kIo, "the stream's backlog is full, and nothing was stored",
                 "send the batch again later; if this lasts, see why the server's runs fail"));
  response.headers["Retry-After"] = "1";
  return response;
}

}  // namespace

Streams::Streams(stream::LogLimits limits, Context& context, std::function<void()> on_events)
    : limits_(limits), context_(context), on_events_(std::move(on_events)) {}

void Streams::Open(Lakehouse& lakehouse) {
  const std::map<std::string, stream::Cursor> read = stream::ReadSoFar(lakehouse);
  for (const Stream& source : lakehouse.project().streams) {
    if (!read.contains(source.name)) {
      context_.log.Warn(
          fmt::format(R"(no bronze table reads stream "{}", so its events will wait)", source.name),
          fmt::format("write `from: stream.{}` in a file under bronze/", source.name));
    }
    std::shared_ptr<stream::LogWriter> writer = Find(source.name);
    if (writer) {
      writer->Redefine(source);
    } else {
      writer = std::make_shared<stream::LogWriter>(stream::LogOf(lakehouse, source.name), source,
                                                   limits_, context_);
    }
    if (read.contains(source.name)) writer->SetRead(read.at(source.name));
    const std::scoped_lock lock(mutex_);
    writers_[source.name] = writer;
  }
}

void Streams::Follow(Lakehouse& lakehouse) {
  const auto read = stream::ReadSoFar(lakehouse);
  for (const auto& [name, cursor] : read) Find(name)->SetRead(cursor);
  if (trimmed_at_ && SteadyNow() - *trimmed_at_ < kTrimEvery) return;
  trimmed_at_ = SteadyNow();
  LogWriters writers;
  for (const Stream& source : lakehouse.project().streams) {
    writers[source.name] = Find(source.name);
    if (!read.contains(source.name)) writers[source.name]->Trim(0);  // Saves its keys.
  }
  ReleaseSources(lakehouse, writers);
}

void Streams::AddRoutes(Router& router, const Project& project) {
  router.Add("POST", "/v1/streams/{name}",
             [this, &project](const Request& request, Caller& caller) {
               return Post(project, request, caller);
             });
}

Response Streams::Post(const Project& project, const Request& request, Caller& caller) {
  const std::string& name = request.params.at("name");
  const auto source = std::ranges::find_if(
      project.streams, [&](const Stream& known) { return SameName(known.name, name); });
  if (source == project.streams.end()) {
    std::vector<std::string> names;
    for (const Stream& known : project.streams) {
      if (caller.MayInsert(known.name)) names.push_back(known.name);
    }
    throw Error(ErrorKind::kNotFound, fmt::format(R"(there is no stream "{}")", name),
                DidYouMean(name, names));
  }
  caller.RequireInsert(source->name);
  const stream::Appended appended = Find(source->name)->Append(request.body, KeyOf(request));
  if (std::holds_alternative<stream::Receipt>(appended)) on_events_();
  return std::visit([](const auto& outcome) { return Answer(outcome); }, appended);
}

std::map<std::string, stream::LogStatus> Streams::Status() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, stream::LogStatus> all;
  for (const auto& [name, writer] : writers_) all[name] = writer->Status();
  return all;
}

std::shared_ptr<stream::LogWriter> Streams::Find(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = writers_.find(name);
  return found == writers_.end() ? nullptr : found->second;
}

}  // namespace cupel::server
