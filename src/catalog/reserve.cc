#include "catalog/reserve.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "catalog/database.h"
#include "storage/descriptor.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr uintmax_t kReserveBytes = 1 << 20;

std::string ReserveOf(const std::string& catalog) {
  return NormalLocation(catalog) + ".locks/reserve";
}

uintmax_t RoomBeside(const std::string& catalog) {
  std::error_code unknown;
  const uintmax_t room = std::filesystem::space(NormalLocation(catalog), unknown).available;
  return unknown ? 0 : room;
}

}  // namespace

void KeepReserve(const std::string& catalog) {
  if (IsPostgres(catalog)) return;
  const std::string path = ReserveOf(catalog);
  if (access(path.c_str(), F_OK) == 0 || RoomBeside(catalog) < 2 * kReserveBytes) return;
  std::error_code ignored;
  std::filesystem::create_directory(ParentOf(path), ignored);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.valid() && posix_fallocate(file.get(), 0, kReserveBytes) != 0) unlink(path.c_str());
}

void SpendReserveIfFull(const std::string& catalog) {
  if (!IsPostgres(catalog) && RoomBeside(catalog) < kReserveBytes)
    unlink(ReserveOf(catalog).c_str());
}

}  // namespace cupel
