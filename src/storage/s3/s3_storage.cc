#include "storage/s3/s3_storage.h"

#include <aws/core/utils/HashingUtils.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>

#include <algorithm>

#include "storage/s3/transfers.h"

namespace cupel {
namespace s3 {
namespace {

class S3Storage : public Storage {
 public:
  explicit S3Storage(Context& context) : service_(context) {}

  std::string Read(const std::string& location) override {
    return service_.Get(Object(location), "", "");
  }
  std::string ReadRange(const std::string& location, int64_t offset, int64_t size) override {
    return size > 0 ? service_.Get(Object(location), Range(offset, size), "") : "";
  }
  std::unique_ptr<Input> Open(const std::string& location) override {
    return Download(service_, Object(location));
  }
  std::optional<FileInfo> Stat(const std::string& location) override {
    return service_.Head(Object(location));
  }
  // An ETag is the MD5 of a small object, unless that is encrypted with a key of the user's.
  bool Holds(const std::string& location, std::string_view bytes) override {
    using Aws::Utils::HashingUtils;
    const std::optional<FileInfo> file = Stat(location);
    if (!file || file->size != std::ssize(bytes)) return false;
    return file->version ==
               HashingUtils::HexEncode(HashingUtils::CalculateMD5(std::string(bytes))) ||
           Storage::Holds(location, bytes);
  }
  std::vector<FileInfo> List(const std::string& folder, bool recursive) override {
    return ListPages(Object(folder), recursive, "");
  }
  std::vector<FileInfo> ListAfter(const std::string& folder, const std::string& name) override {
    return ListPages(Object(folder), /*recursive=*/false, name);
  }
  std::unique_ptr<Output> Create(const std::string& location) override {
    return Upload(service_, Object(location));
  }
  void Write(const std::string& location, std::string_view bytes) override {
    const std::unique_ptr<Output> output = Create(location);
    output->Append(bytes);
    output->Close();
  }
  void Sync() override {}
  bool WriteNew(const std::string& location, std::string_view bytes) override {
    return service_.Put(Object(location), bytes, /*only_if_new=*/true);
  }
  void Replace(const std::string& location, std::string_view bytes) override {
    service_.Put(Object(location), bytes, /*only_if_new=*/false);
  }

  void Copy(const std::string& from, const std::string& to) override {
    CopyObject(service_, Object(from), Object(to));
  }

  void Remove(const std::string& location) override {
    const Object object(location);
    const auto request = object.Ask<model::DeleteObjectRequest>();
    const auto outcome =
        service_.Retry(object, [&](const Client& client) { return client.DeleteObject(request); });
    if (!outcome.IsSuccess() && StatusOf(outcome.GetError()) != 404) {
      Fail("remove", object, outcome.GetError());
    }
  }

 private:
  std::vector<FileInfo> ListPages(const Object& folder, bool recursive, const std::string& after) {
    const std::string prefix = folder.key.empty() ? "" : folder.key + "/";
    model::ListObjectsV2Request request;
    request.SetBucket(folder.bucket);
    request.SetPrefix(prefix);
    if (!recursive) request.SetDelimiter("/");
    if (!after.empty()) request.SetStartAfter(prefix + after);
    std::vector<FileInfo> files;
    for (bool more = true; more;) {
      const auto page = Require("list", folder, service_.Retry(folder, [&](const Client& client) {
        return client.ListObjectsV2(request);
      }));
      for (const model::Object& object : page.GetContents()) {
        if (object.GetKey().ends_with('/')) continue;  // Some tools mark a folder so.
        files.push_back(
            Describe("s3://" + folder.bucket + "/" + object.GetKey(), object.GetSize(), object));
      }
      more = page.GetIsTruncated();
      if (more && page.GetNextContinuationToken().empty()) {
        throw Error(ErrorKind::kIo, "cannot list " + folder.location + ": the listing broke off");
      }
      request.SetContinuationToken(page.GetNextContinuationToken());
    }
    std::ranges::sort(files, {}, &FileInfo::location);
    return files;
  }

  Service service_;
};

}  // namespace
}  // namespace s3

std::unique_ptr<Storage> MakeS3Storage(Context& context) {
  return std::make_unique<s3::S3Storage>(context);
}

}  // namespace cupel
