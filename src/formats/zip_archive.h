// The files in a zip archive.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace cupel::bronze {

// Errors are of kind kData.
class ZipArchive {
 public:
  struct Member {
    std::string name;
    uint64_t bytes = 0;  // Unpacked. Read throws at the end if it was not so.
    bool encrypted = false;
    unsigned method = 0;
    int64_t directory_offset = 0;
    uint64_t number = 0;
  };

  explicit ZipArchive(const std::string& path);

  // Without folders.
  const std::vector<Member>& members() const { return members_; }
  // In either case. Null when there is none.
  const Member* Find(const std::string& name) const;

  void Begin(const Member& member);
  // The next bytes of the member that was begun. At its end, checks them and returns 0.
  size_t Read(void* buffer, unsigned size);

 private:
  std::unique_ptr<void, int (*)(void*)> zip_;
  std::vector<Member> members_;
  std::string current_;
};

}  // namespace cupel::bronze
