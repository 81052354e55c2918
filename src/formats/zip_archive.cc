#include "formats/zip_archive.h"

#include <fmt/format.h>
#include <minizip/unzip.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "formats/file_names.h"
#include "formats/limits.h"

namespace cupel::bronze {
namespace {

[[noreturn]] void RefuseDamage() {
  throw Error(ErrorKind::kData, "its zip archive is cut off or damaged");
}

// minizip makes what it can of an archive that is cut off, and may then miss members.
bool HasZipEnd(const std::string& path) {
  constexpr uintmax_t kLongestEnd = 22 + UINT16_MAX;  // The record, and a comment.
  std::string tail(std::min(kLongestEnd, std::filesystem::file_size(path)), '\0');
  const auto size = static_cast<std::streamsize>(tail.size());
  std::ifstream(path, std::ios::binary).seekg(-size, std::ios::end).read(tail.data(), size);
  return tail.find("PK\x05\x06") != std::string::npos;
}

ZipArchive::Member CurrentMember(unzFile zip) {
  unz_file_info64 info{};
  unz64_file_pos position{};
  if (unzGetCurrentFileInfo64(zip, &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK) {
    RefuseDamage();
  }
  std::string name(info.size_filename, '\0');
  if (unzGetCurrentFileInfo64(zip, nullptr, name.data(), name.size(), nullptr, 0, nullptr, 0) !=
          UNZ_OK ||
      unzGetFilePos64(zip, &position) != UNZ_OK) {
    RefuseDamage();
  }
  // Some Windows programs part folders by a backslash.
  return {.name = NameAsText(ReplaceAll(name, "\\", "/")),
          .bytes = info.uncompressed_size,
          .encrypted = (info.flag & 1U) != 0,
          .method = static_cast<unsigned>(info.compression_method),
          .directory_offset = position.pos_in_zip_directory,
          .number = position.num_of_file};
}

}  // namespace

ZipArchive::ZipArchive(const std::string& path) : zip_(unzOpen64(path.c_str()), unzClose) {
  if (!zip_ || !HasZipEnd(path)) RefuseDamage();
  for (int status = unzGoToFirstFile(zip_.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(zip_.get())) {
    if (status != UNZ_OK) RefuseDamage();
    Member member = CurrentMember(zip_.get());
    if (member.name.ends_with('/')) continue;
    if (members_.size() == kMaxMembers) {
      throw Error(ErrorKind::kData, fmt::format("it holds more files than the limit of {}",
                                                FormatCount(kMaxMembers)));
    }
    members_.push_back(std::move(member));
  }
}

const ZipArchive::Member* ZipArchive::Find(const std::string& name) const {
  const auto found = std::ranges::find_if(
      members_, [&](const Member& member) { return SameName(member.name, name); });
  return found == members_.end() ? nullptr : &*found;
}

void ZipArchive::Begin(const Member& member) {
  current_ = member.name;
  if (member.encrypted) {
    throw Error(ErrorKind::kData, fmt::format("\"{}\" in it needs a password", current_),
                "unzip it first");
  }
  if (member.method != 0 && member.method != Z_DEFLATED) {
    throw Error(
        ErrorKind::kData,
        fmt::format("\"{}\" in it is not packed with Deflate, zip's usual method", current_),
        "unzip it first, or zip it again with Deflate");
  }
  const unz64_file_pos position{member.directory_offset, member.number};
  if (unzGoToFilePos64(zip_.get(), &position) != UNZ_OK ||
      unzOpenCurrentFile(zip_.get()) != UNZ_OK) {
    RefuseDamage();
  }
}

size_t ZipArchive::Read(void* buffer, unsigned size) {
  const int count = unzReadCurrentFile(zip_.get(), buffer, size);
  unz_file_info64 info{};
  const auto whole = [&] {
    // minizip tests the checksum only of a member that was as long as it should be.
    return unzGetCurrentFileInfo64(zip_.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0) ==
               UNZ_OK &&
           unztell64(zip_.get()) == info.uncompressed_size &&
           unzCloseCurrentFile(zip_.get()) == UNZ_OK;
  };
  if (count < 0 || (count == 0 && !whole())) {
    throw Error(ErrorKind::kData, fmt::format("\"{}\" in it is damaged", current_));
  }
  return count;
}

}  // namespace cupel::bronze
