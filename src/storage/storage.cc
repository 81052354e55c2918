#include "storage/storage.h"

#include <mutex>

#include "base/context.h"
#include "base/error.h"
#include "storage/http_storage.h"
#include "storage/local_storage.h"
#include "storage/location.h"
#include "storage/s3/s3_storage.h"

namespace cupel {
namespace {

constexpr size_t kCopyBytes = size_t{1} << 20;

// Hands each call to the storage for its kind of location, in that location's normal spelling.
class AnyStorage : public Storage {
 public:
  explicit AnyStorage(Context& context) : context_(context), local_(MakeLocalStorage()) {}

  std::string Read(const std::string& location) override {
    return For(location).Read(Existing(location));
  }
  std::string ReadRange(const std::string& location, int64_t offset, int64_t size) override {
    return For(location).ReadRange(Existing(location), offset, size);
  }
  std::unique_ptr<Input> Open(const std::string& location) override {
    return For(location).Open(Existing(location));
  }
  std::optional<FileInfo> Stat(const std::string& location) override {
    return For(location).Stat(Existing(location));
  }
  bool Holds(const std::string& location, std::string_view bytes) override {
    return For(location).Holds(NormalLocation(location), bytes);
  }
  std::vector<FileInfo> List(const std::string& folder, bool recursive) override {
    return For(folder).List(NormalLocation(folder), recursive);
  }
  std::vector<FileInfo> ListAfter(const std::string& folder, const std::string& name) override {
    return For(folder).ListAfter(NormalLocation(folder), name);
  }
  std::unique_ptr<Output> Create(const std::string& location) override {
    return For(location).Create(NormalLocation(location));
  }
  void Write(const std::string& location, std::string_view bytes) override {
    For(location).Write(NormalLocation(location), bytes);
  }
  void Sync() override { local_->Sync(); }
  bool WriteNew(const std::string& location, std::string_view bytes) override {
    return For(location).WriteNew(NormalLocation(location), bytes);
  }
  void Replace(const std::string& location, std::string_view bytes) override {
    For(location).Replace(NormalLocation(location), bytes);
  }
  void Remove(const std::string& location) override { For(location).Remove(Existing(location)); }

  void Copy(const std::string& from, const std::string& to) override {
    if (&For(from) == &For(to)) {
      For(to).Copy(Existing(from), NormalLocation(to));
      return;
    }
    const std::unique_ptr<Input> input = Open(from);
    const std::unique_ptr<Output> output = Create(to);
    std::string buffer(kCopyBytes, '\0');
    while (const size_t count = input->Read(buffer.data(), buffer.size())) {
      context_.cancellation.Check();
      output->Append({buffer.data(), count});
    }
    output->Close();
  }

  void Move(const std::string& from, const std::string& to) override {
    if (&For(from) == &For(to)) {
      For(to).Move(Existing(from), NormalLocation(to));
    } else {
      Storage::Move(from, to);
    }
  }

 private:
  // In S3, a//b is a key of its own. Where there is no such object it means a/b, as writers that
  // go through Hadoop record it.
  std::string Existing(const std::string& location) {
    std::string normal = NormalLocation(location);
    if (!IsS3(location)) return normal;
    const std::string literal = "s3://" + location.substr(location.find("://") + 3);
    if (DoubledSlash(literal) == std::string::npos) return normal;
    try {
      return For(literal).Stat(literal) ? literal : normal;
    } catch (const Error& error) {
      // Some stores refuse such a key outright.
      if (error.kind() != ErrorKind::kIo) throw;
      if (!For(normal).Stat(normal)) throw;
      return normal;
    }
  }

  Storage& For(const std::string& location) {
    if (IsLocal(location)) return *local_;
    const std::scoped_lock lock(mutex_);
    if (IsS3(location)) {
      if (!s3_) s3_ = MakeS3Storage(context_);
      return *s3_;
    }
    if (IsHttp(location)) {
      if (!http_) http_ = MakeHttpStorage(context_);
      return *http_;
    }
    throw Error(ErrorKind::kUnsupported, "cannot reach " + WithoutSecrets(location),
                "a location is a path, or starts with s3://, s3a://, https:// or http://");
  }

  Context& context_;
  std::unique_ptr<Storage> local_;
  std::mutex mutex_;
  std::unique_ptr<Storage> s3_;
  std::unique_ptr<Storage> http_;
};

}  // namespace

bool Storage::Holds(const std::string& location, std::string_view bytes) {
  try {
    return Read(location) == bytes;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return false;
  }
}

std::vector<FileInfo> Storage::ListAfter(const std::string& folder, const std::string& name) {
  std::vector<FileInfo> files = List(folder, /*recursive=*/false);
  std::erase_if(files, [&](const FileInfo& file) { return NameOf(file.location) <= name; });
  return files;
}

void Storage::Move(const std::string& from, const std::string& to) {
  Copy(from, to);
  Remove(from);
}

std::shared_ptr<Storage> OpenStorage(Context& context) {
  return std::make_shared<AnyStorage>(context);
}

}  // namespace cupel
