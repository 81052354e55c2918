#include "engine/duckdb/remote_access.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/quote.h"
#include "engine/duckdb/c_api.h"
#include "storage/backoff.h"
#include "storage/location.h"
#include "storage/s3/access.h"

namespace cupel::duck {
namespace {

// The chain answers from memory until its keys are about to expire.
constexpr std::chrono::milliseconds kRenewalInterval(500);

// Extensions lie beside the library, in <prefix>/duckdb/extensions/<version>/<platform>/.
std::string ExtensionPath(std::string_view name, std::string_view platform) {
  Dl_info library{};
  dladdr(duckdb_library_version(), &library);  // The text lies within the library.
  const std::filesystem::path prefix =
      std::filesystem::weakly_canonical(library.dli_fname).parent_path().parent_path();
  return fmt::format("{}/duckdb/extensions/{}/{}/{}.duckdb_extension", prefix.string(),
                     duckdb_library_version(), platform, name);
}

// By itself DuckDB knows neither AWS_ENDPOINT_URL nor the credential chain.
std::string SecretSql(const S3Access& access) {
  std::string sql =
      "CREATE OR REPLACE SECRET cupel_s3 (TYPE s3, REGION " + QuoteText(access.region);
  if (!access.endpoint.empty()) {
    sql += fmt::format(", ENDPOINT {}, URL_STYLE 'path', USE_SSL {}", QuoteText(access.endpoint),
                       access.tls);
  }
  if (!access.session_token.empty()) return sql + ")";
  return fmt::format("{}, KEY_ID {}, SECRET {}, SESSION_TOKEN '')", sql, QuoteText(access.key_id),
                     QuoteText(access.secret));
}

// A statement sees a secret as it was at its start, but reads settings for each file that it opens.
// So temporary keys are settings.
std::string TemporaryKeysSql(const S3Access& access) {
  if (access.session_token.empty()) return {};
  return fmt::format(
      "SET GLOBAL s3_access_key_id = {}; SET GLOBAL s3_secret_access_key = {}; "
      "SET GLOBAL s3_session_token = {}",
      QuoteText(access.key_id), QuoteText(access.secret), QuoteText(access.session_token));
}

}  // namespace

void RemoteAccess::Reach(const std::string& location) {
  if (IsLocal(location)) return;
  const std::scoped_lock lock(mutex_);
  if (!loaded_) LoadHttpfs();
  loaded_ = true;
  reaches_s3_ |= IsS3(location);
  if (Renew() && !renewer_.joinable()) {
    renewer_ = std::jthread([this](const std::stop_token& stop) { KeepRenewing(stop); });
  }
}

void RemoteAccess::LoadHttpfs() {
  const std::string path = ExtensionPath("httpfs", run_("PRAGMA platform"));
  if (!std::filesystem::exists(path)) {
    throw Error(ErrorKind::kUnsupported, "cannot read remote files without " + path,
                "install the package duckdb-extension-httpfs beside libduckdb");
  }
  run_(
      fmt::format("LOAD {}; SET GLOBAL allow_persistent_secrets = false; "
                  "SET GLOBAL enable_external_file_cache = true; SET GLOBAL http_timeout = {}; "
                  "SET GLOBAL http_retries = 7; SET GLOBAL http_retry_backoff = 2",
                  QuoteText(path), std::max<Micros>(NetworkTimeout() / kSecond, 1)));
  if (const std::string file = FindS3Endpoint().ca_file; !file.empty()) {
    run_("SET GLOBAL ca_cert_file = " + QuoteText(file));
  }
}

bool RemoteAccess::Renew() {
  // Credentials are looked for only once they are needed.
  const S3Access access = reaches_s3_ ? FindS3Access() : FindS3Endpoint();
  const auto apply = [&](std::string sql, std::string& applied) {
    if (!sql.empty() && sql != applied) run_(sql);
    applied = std::move(sql);
  };
  apply(TemporaryKeysSql(access), keys_);
  apply(SecretSql(access), secret_);
  return !keys_.empty();
}

void RemoteAccess::KeepRenewing(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!never.wait_for(lock, stop, kRenewalInterval, [&] { return stop.stop_requested(); })) {
    try {
      Renew();
    } catch (const std::exception&) {
      log_.Debug("could not renew the keys for S3");  // The error might quote them.
    }
  }
}

}  // namespace cupel::duck
